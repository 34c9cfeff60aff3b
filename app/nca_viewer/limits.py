"""Bounds on inputs. docs/formats.md lists them for users."""

MAX_MODEL_BYTES = 128 * 2**20
MAX_MODELS = 4096  # In one file.
MAX_DIRECTORY_MODEL_FILES = 4096
MAX_DIRECTORY_ENTRIES = 50_000  # Files of any type and subdirectories, at any depth.
MAX_CHANNELS = 32
MAX_FILTERS = 16
MAX_KERNEL_RADIUS = 8
MAX_TAPS = 144  # Summed over all filters.
MAX_NEIGHBORS = 81  # Distinct tap offsets, including rotated gradients. Each adds compile time.
MAX_FREQUENCIES = 16
MAX_LAYERS = 4
MAX_HIDDEN_UNITS = 512
MAX_DECODER_UNITS = 128  # A decoder runs for every pixel.
MAX_PIXELS_PER_CELL = 32
MAX_RULE_MAGNITUDE = 10_000  # Of a tap's weight, a bound, and any other number in a rule.
MAX_GRID_SIDE = 4096
MAX_OUTPUT_SIDE = 8192
MAX_IMAGE_PIXELS = 210_000_000  # Phones take 200-megapixel photos.
MAX_STEPS = 10**9
MAX_RANDOM_SEED = 2**32 - 1
MAX_TRAINING_GRID_SIDE = 1024
MIN_TRAINING_MINUTES, MAX_TRAINING_MINUTES = 0.001, 24 * 60
MAX_PANES = 4
