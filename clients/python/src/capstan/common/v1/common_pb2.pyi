from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Reason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REASON_UNSPECIFIED: _ClassVar[Reason]
    REASON_INTERNAL: _ClassVar[Reason]
    REASON_INVALID_REQUEST: _ClassVar[Reason]
    REASON_INVALID_SOURCE: _ClassVar[Reason]
    REASON_INVALID_OBJECT: _ClassVar[Reason]
    REASON_NOT_FOUND: _ClassVar[Reason]
    REASON_UNKNOWN_KIND: _ClassVar[Reason]
    REASON_LIMIT_EXCEEDED: _ClassVar[Reason]
    REASON_UNAUTHENTICATED: _ClassVar[Reason]
    REASON_FORBIDDEN: _ClassVar[Reason]
    REASON_UNAVAILABLE: _ClassVar[Reason]
    REASON_TIMED_OUT: _ClassVar[Reason]
    REASON_CANCELLED: _ClassVar[Reason]
    REASON_MISCONFIGURED: _ClassVar[Reason]
    REASON_CONFLICT: _ClassVar[Reason]
    REASON_OWNED_ELSEWHERE: _ClassVar[Reason]
    REASON_CONSENT_REQUIRED: _ClassVar[Reason]
    REASON_STALE_PLAN: _ClassVar[Reason]
    REASON_CHANGED_MEANWHILE: _ClassVar[Reason]
    REASON_LOCKED: _ClassVar[Reason]
    REASON_UNHEALTHY: _ClassVar[Reason]
    REASON_UNSUPPORTED: _ClassVar[Reason]
    REASON_PROTECTED: _ClassVar[Reason]
    REASON_UNVERIFIED: _ClassVar[Reason]
REASON_UNSPECIFIED: Reason
REASON_INTERNAL: Reason
REASON_INVALID_REQUEST: Reason
REASON_INVALID_SOURCE: Reason
REASON_INVALID_OBJECT: Reason
REASON_NOT_FOUND: Reason
REASON_UNKNOWN_KIND: Reason
REASON_LIMIT_EXCEEDED: Reason
REASON_UNAUTHENTICATED: Reason
REASON_FORBIDDEN: Reason
REASON_UNAVAILABLE: Reason
REASON_TIMED_OUT: Reason
REASON_CANCELLED: Reason
REASON_MISCONFIGURED: Reason
REASON_CONFLICT: Reason
REASON_OWNED_ELSEWHERE: Reason
REASON_CONSENT_REQUIRED: Reason
REASON_STALE_PLAN: Reason
REASON_CHANGED_MEANWHILE: Reason
REASON_LOCKED: Reason
REASON_UNHEALTHY: Reason
REASON_UNSUPPORTED: Reason
REASON_PROTECTED: Reason
REASON_UNVERIFIED: Reason

class ObjectRef(_message.Message):
    __slots__ = ("api_version", "kind", "namespace", "name")
    API_VERSION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    api_version: str
    kind: str
    namespace: str
    name: str
    def __init__(self, api_version: _Optional[str] = ..., kind: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class Location(_message.Message):
    __slots__ = ("file", "line")
    FILE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    file: str
    line: int
    def __init__(self, file: _Optional[str] = ..., line: _Optional[int] = ...) -> None: ...

class Fault(_message.Message):
    __slots__ = ("reason", "message", "object", "location", "field", "hint", "excerpt", "chain")
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    FIELD_FIELD_NUMBER: _ClassVar[int]
    HINT_FIELD_NUMBER: _ClassVar[int]
    EXCERPT_FIELD_NUMBER: _ClassVar[int]
    CHAIN_FIELD_NUMBER: _ClassVar[int]
    reason: Reason
    message: str
    object: ObjectRef
    location: Location
    field: str
    hint: str
    excerpt: str
    chain: _containers.RepeatedCompositeFieldContainer[Location]
    def __init__(self, reason: _Optional[_Union[Reason, str]] = ..., message: _Optional[str] = ..., object: _Optional[_Union[ObjectRef, _Mapping]] = ..., location: _Optional[_Union[Location, _Mapping]] = ..., field: _Optional[str] = ..., hint: _Optional[str] = ..., excerpt: _Optional[str] = ..., chain: _Optional[_Iterable[_Union[Location, _Mapping]]] = ...) -> None: ...
