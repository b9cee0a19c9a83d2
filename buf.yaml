version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
  except:
    # The worker fixes both: its fields are proto2 required ones, and its enums give 0 a meaning.
    - FIELD_NOT_REQUIRED
    - ENUM_ZERO_VALUE_SUFFIX
breaking:
  use:
    - FILE
