# scripts/generate installs these plugins, and runs them.
version: v2
managed:
  enabled: true
  override:
    - file_option: go_package_prefix
      value: capstan.dev/client/gen
  disable:
    - file_option: csharp_namespace
    - file_option: java_multiple_files
    - file_option: java_outer_classname
    - file_option: java_package
    - file_option: objc_class_prefix
    - file_option: php_metadata_namespace
    - file_option: php_namespace
    - file_option: ruby_package
plugins:
  - local: protoc-gen-go
    out: clients/go/gen
    opt: paths=source_relative
  - local: protoc-gen-go-grpc
    out: clients/go/gen
    opt: paths=source_relative

  - protoc_builtin: python
    protoc_path: &protoc [python, -m, grpc_tools.protoc]
    out: clients/python/src
    strategy: all
  - protoc_builtin: pyi
    protoc_path: *protoc
    out: clients/python/src
    strategy: all
  - local: protoc-gen-mypy_grpc
    out: clients/python/src
    opt: [quiet, only_sync]
    strategy: all

  - local: protoc-gen-es
    out: clients/typescript/src/gen
    opt: [target=ts, import_extension=js]
    strategy: all

  - local: [python, scripts/api_page.py]
    out: docs
    strategy: all
