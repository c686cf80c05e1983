from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class Health(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    HEALTH_UNSPECIFIED: _ClassVar[Health]
    HEALTH_CURRENT: _ClassVar[Health]
    HEALTH_IN_PROGRESS: _ClassVar[Health]
    HEALTH_FAILED: _ClassVar[Health]
    HEALTH_TERMINATING: _ClassVar[Health]
    HEALTH_MISSING: _ClassVar[Health]
    HEALTH_UNKNOWN: _ClassVar[Health]
    HEALTH_UNCHECKED: _ClassVar[Health]
HEALTH_UNSPECIFIED: Health
HEALTH_CURRENT: Health
HEALTH_IN_PROGRESS: Health
HEALTH_FAILED: Health
HEALTH_TERMINATING: Health
HEALTH_MISSING: Health
HEALTH_UNKNOWN: Health
HEALTH_UNCHECKED: Health

class HealthCheck(_message.Message):
    __slots__ = ("api_version", "kind", "in_progress", "failed", "current")
    API_VERSION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    IN_PROGRESS_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    CURRENT_FIELD_NUMBER: _ClassVar[int]
    api_version: str
    kind: str
    in_progress: str
    failed: str
    current: str
    def __init__(self, api_version: _Optional[str] = ..., kind: _Optional[str] = ..., in_progress: _Optional[str] = ..., failed: _Optional[str] = ..., current: _Optional[str] = ...) -> None: ...
