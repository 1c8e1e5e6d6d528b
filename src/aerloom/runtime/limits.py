"""The limits past which input is refused. docs/mosaic.md lists them for users."""

MIN_PHOTO_SIDE_PX = 64
MAX_PHOTO_PIXELS = 250_000_000
MAX_PHOTOS = 500_000  # files, of which a multispectral capture has several
MAX_TAG_BYTES = 64_000_000  # all of a photo's, with the thermal image that they may hold
MAX_XMP_BYTES, MAX_XMP_DEPTH = 1_000_000, 64
MAX_MAP_SIDE_PX = 1_000_000
MAX_ENLARGEMENT = 8  # how many times finer than the photos a map may be
MAX_SITE_GAP_M = 10_000  # photos farther than this from all of the main site's belong to another place
MAX_COMBINATIONS = 200  # that one comparison runs
MIN_RASTER_SIDE_PX = 48
MAX_RASTER_PIXELS = 2_000_000_000
MAX_BANDS = 4096
MAX_EVALUATED_VALUES = 150_000_000
MAX_TRAINING_PIXELS = 4_000_000_000
MAX_TEXT_BYTES = 500_000_000
MIN_TARGET_PX = 4
PAD_SIZES_M = 0.03, 15
MAX_FRAME_SIDE_PX = 16_384
