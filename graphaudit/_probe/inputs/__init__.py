"""Input pipelines, as the script builds and feeds them."""
