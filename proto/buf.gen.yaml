version: v2
clean: true
plugins:
  - local: protoc-gen-ts_proto
    out: proto/generated
    opt:
      - outputServices=nice-grpc
      - outputServices=generic-definitions
      - outputJsonMethods=false
      - useExactTypes=false
      - importSuffix=.js
      - annotateFilesWithVersion=false
