"""One module per public function: read, analyse, and return a result."""
