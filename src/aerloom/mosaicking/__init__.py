"""The stages that turn a flight into a map. `pipeline.mosaic` lists them in order."""
