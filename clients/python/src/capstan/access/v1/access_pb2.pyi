from capstan.common.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Deed(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DEED_UNSPECIFIED: _ClassVar[Deed]
    DEED_STEER: _ClassVar[Deed]
    DEED_APPROVE: _ClassVar[Deed]
    DEED_ROLL_BACK: _ClassVar[Deed]
    DEED_SCALE: _ClassVar[Deed]
    DEED_READ_LOG: _ClassVar[Deed]

class Subject(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SUBJECT_UNSPECIFIED: _ClassVar[Subject]
    SUBJECT_SETS: _ClassVar[Subject]
    SUBJECT_MANIFEST_SETS: _ClassVar[Subject]
    SUBJECT_CLUSTERS: _ClassVar[Subject]
DEED_UNSPECIFIED: Deed
DEED_STEER: Deed
DEED_APPROVE: Deed
DEED_ROLL_BACK: Deed
DEED_SCALE: Deed
DEED_READ_LOG: Deed
SUBJECT_UNSPECIFIED: Subject
SUBJECT_SETS: Subject
SUBJECT_MANIFEST_SETS: Subject
SUBJECT_CLUSTERS: Subject

class GetCallerRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class GetCallerResponse(_message.Message):
    __slots__ = ("user", "context", "server")
    USER_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    SERVER_FIELD_NUMBER: _ClassVar[int]
    user: str
    context: str
    server: str
    def __init__(self, user: _Optional[str] = ..., context: _Optional[str] = ..., server: _Optional[str] = ...) -> None: ...

class CheckAccessRequest(_message.Message):
    __slots__ = ("deed", "object", "cluster")
    DEED_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    deed: Deed
    object: _common_pb2.ObjectRef
    cluster: str
    def __init__(self, deed: _Optional[_Union[Deed, str]] = ..., object: _Optional[_Union[_common_pb2.ObjectRef, _Mapping]] = ..., cluster: _Optional[str] = ...) -> None: ...

class CheckAccessResponse(_message.Message):
    __slots__ = ("allowed", "missing")
    ALLOWED_FIELD_NUMBER: _ClassVar[int]
    MISSING_FIELD_NUMBER: _ClassVar[int]
    allowed: bool
    missing: str
    def __init__(self, allowed: _Optional[bool] = ..., missing: _Optional[str] = ...) -> None: ...

class FindNamespacesRequest(_message.Message):
    __slots__ = ("subject", "candidates")
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    subject: Subject
    candidates: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, subject: _Optional[_Union[Subject, str]] = ..., candidates: _Optional[_Iterable[str]] = ...) -> None: ...

class FindNamespacesResponse(_message.Message):
    __slots__ = ("everywhere", "namespaces", "missing")
    EVERYWHERE_FIELD_NUMBER: _ClassVar[int]
    NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    MISSING_FIELD_NUMBER: _ClassVar[int]
    everywhere: bool
    namespaces: _containers.RepeatedScalarFieldContainer[str]
    missing: str
    def __init__(self, everywhere: _Optional[bool] = ..., namespaces: _Optional[_Iterable[str]] = ..., missing: _Optional[str] = ...) -> None: ...
