from capstan.common.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Chart(_message.Message):
    __slots__ = ("name", "version", "release", "values", "skip_crds", "skip_schema")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    SKIP_CRDS_FIELD_NUMBER: _ClassVar[int]
    SKIP_SCHEMA_FIELD_NUMBER: _ClassVar[int]
    name: str
    version: str
    release: str
    values: _containers.RepeatedCompositeFieldContainer[Values]
    skip_crds: bool
    skip_schema: bool
    def __init__(self, name: _Optional[str] = ..., version: _Optional[str] = ..., release: _Optional[str] = ..., values: _Optional[_Iterable[_Union[Values, _Mapping]]] = ..., skip_crds: _Optional[bool] = ..., skip_schema: _Optional[bool] = ...) -> None: ...

class Values(_message.Message):
    __slots__ = ("text", "set", "set_string", "set_json", "content", "object", "key", "name")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SET_FIELD_NUMBER: _ClassVar[int]
    SET_STRING_FIELD_NUMBER: _ClassVar[int]
    SET_JSON_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    text: str
    set: str
    set_string: str
    set_json: str
    content: bytes
    object: ValuesObject
    key: str
    name: str
    def __init__(self, text: _Optional[str] = ..., set: _Optional[str] = ..., set_string: _Optional[str] = ..., set_json: _Optional[str] = ..., content: _Optional[bytes] = ..., object: _Optional[_Union[ValuesObject, _Mapping]] = ..., key: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class ValuesObject(_message.Message):
    __slots__ = ("kind", "namespace", "name", "key", "optional")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    OPTIONAL_FIELD_NUMBER: _ClassVar[int]
    kind: str
    namespace: str
    name: str
    key: str
    optional: bool
    def __init__(self, kind: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., key: _Optional[str] = ..., optional: _Optional[bool] = ...) -> None: ...

class Target(_message.Message):
    __slots__ = ("set", "cluster", "namespace", "default_namespace", "adopt", "regenerate", "bound", "expected")
    class BoundEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    SET_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    ADOPT_FIELD_NUMBER: _ClassVar[int]
    REGENERATE_FIELD_NUMBER: _ClassVar[int]
    BOUND_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_FIELD_NUMBER: _ClassVar[int]
    set: str
    cluster: str
    namespace: str
    default_namespace: str
    adopt: bool
    regenerate: _containers.RepeatedScalarFieldContainer[str]
    bound: _containers.ScalarMap[str, str]
    expected: _containers.RepeatedCompositeFieldContainer[Provision]
    def __init__(self, set: _Optional[str] = ..., cluster: _Optional[str] = ..., namespace: _Optional[str] = ..., default_namespace: _Optional[str] = ..., adopt: _Optional[bool] = ..., regenerate: _Optional[_Iterable[str]] = ..., bound: _Optional[_Mapping[str, str]] = ..., expected: _Optional[_Iterable[_Union[Provision, _Mapping]]] = ...) -> None: ...

class Releases(_message.Message):
    __slots__ = ("previous", "pending", "settled", "bound", "notes")
    class BoundEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    PREVIOUS_FIELD_NUMBER: _ClassVar[int]
    PENDING_FIELD_NUMBER: _ClassVar[int]
    SETTLED_FIELD_NUMBER: _ClassVar[int]
    BOUND_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    previous: bytes
    pending: bytes
    settled: bytes
    bound: _containers.ScalarMap[str, str]
    notes: str
    def __init__(self, previous: _Optional[bytes] = ..., pending: _Optional[bytes] = ..., settled: _Optional[bytes] = ..., bound: _Optional[_Mapping[str, str]] = ..., notes: _Optional[str] = ...) -> None: ...

class Provision(_message.Message):
    __slots__ = ("object", "cluster", "is_new", "unowned", "apis", "text")
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    IS_NEW_FIELD_NUMBER: _ClassVar[int]
    UNOWNED_FIELD_NUMBER: _ClassVar[int]
    APIS_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    object: _common_pb2.ObjectRef
    cluster: str
    is_new: bool
    unowned: bool
    apis: _containers.RepeatedScalarFieldContainer[str]
    text: str
    def __init__(self, object: _Optional[_Union[_common_pb2.ObjectRef, _Mapping]] = ..., cluster: _Optional[str] = ..., is_new: _Optional[bool] = ..., unowned: _Optional[bool] = ..., apis: _Optional[_Iterable[str]] = ..., text: _Optional[str] = ...) -> None: ...
