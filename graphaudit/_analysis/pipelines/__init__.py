"""Input pipelines: their stages, their length and their faults."""
