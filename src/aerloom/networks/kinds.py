"""The kinds of model that `aerloom train` makes, by the job that uses them."""

REGISTRATION_KINDS = ("siamese", "translate", "self-learning")
MOSAIC_KINDS = ("features", "matcher", "stitch")
KINDS = (*REGISTRATION_KINDS, *MOSAIC_KINDS, "segment")
