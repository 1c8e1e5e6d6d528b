"""The stages that align one image to another. `pipeline.register` lists them in order."""
