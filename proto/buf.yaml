version: v2
lint:
  use:
    - STANDARD
  ignore:
    - grpc
breaking:
  use:
    - FILE
