from capstan.apply.v1 import revision_pb2 as _revision_pb2
from capstan.common.v1 import common_pb2 as _common_pb2
from capstan.plan.v1 import change_pb2 as _change_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Activity(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ACTIVITY_UNSPECIFIED: _ClassVar[Activity]
    ACTIVITY_WAITING: _ClassVar[Activity]
    ACTIVITY_RETRYING: _ClassVar[Activity]
    ACTIVITY_REPLANNING: _ClassVar[Activity]
    ACTIVITY_WARNING: _ClassVar[Activity]

class Outcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OUTCOME_UNSPECIFIED: _ClassVar[Outcome]
    OUTCOME_DONE: _ClassVar[Outcome]
    OUTCOME_FAILED: _ClassVar[Outcome]
    OUTCOME_SKIPPED: _ClassVar[Outcome]
ACTIVITY_UNSPECIFIED: Activity
ACTIVITY_WAITING: Activity
ACTIVITY_RETRYING: Activity
ACTIVITY_REPLANNING: Activity
ACTIVITY_WARNING: Activity
OUTCOME_UNSPECIFIED: Outcome
OUTCOME_DONE: Outcome
OUTCOME_FAILED: Outcome
OUTCOME_SKIPPED: Outcome

class Event(_message.Message):
    __slots__ = ("plan", "progress", "result", "totals", "notes", "revision", "rollback", "log")
    PLAN_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    TOTALS_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    ROLLBACK_FIELD_NUMBER: _ClassVar[int]
    LOG_FIELD_NUMBER: _ClassVar[int]
    plan: _change_pb2.Summary
    progress: Progress
    result: ObjectResult
    totals: Totals
    notes: str
    revision: _revision_pb2.Revision
    rollback: _revision_pb2.Revision
    log: Log
    def __init__(self, plan: _Optional[_Union[_change_pb2.Summary, _Mapping]] = ..., progress: _Optional[_Union[Progress, _Mapping]] = ..., result: _Optional[_Union[ObjectResult, _Mapping]] = ..., totals: _Optional[_Union[Totals, _Mapping]] = ..., notes: _Optional[str] = ..., revision: _Optional[_Union[_revision_pb2.Revision, _Mapping]] = ..., rollback: _Optional[_Union[_revision_pb2.Revision, _Mapping]] = ..., log: _Optional[_Union[Log, _Mapping]] = ...) -> None: ...

class Log(_message.Message):
    __slots__ = ("object", "pod", "container", "lines", "last")
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    POD_FIELD_NUMBER: _ClassVar[int]
    CONTAINER_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    object: _common_pb2.ObjectRef
    pod: str
    container: str
    lines: _containers.RepeatedScalarFieldContainer[str]
    last: bool
    def __init__(self, object: _Optional[_Union[_common_pb2.ObjectRef, _Mapping]] = ..., pod: _Optional[str] = ..., container: _Optional[str] = ..., lines: _Optional[_Iterable[str]] = ..., last: _Optional[bool] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("object", "activity", "message")
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    ACTIVITY_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    object: _common_pb2.ObjectRef
    activity: Activity
    message: str
    def __init__(self, object: _Optional[_Union[_common_pb2.ObjectRef, _Mapping]] = ..., activity: _Optional[_Union[Activity, str]] = ..., message: _Optional[str] = ...) -> None: ...

class ObjectResult(_message.Message):
    __slots__ = ("object", "action", "outcome", "message", "hook", "written")
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    HOOK_FIELD_NUMBER: _ClassVar[int]
    WRITTEN_FIELD_NUMBER: _ClassVar[int]
    object: _common_pb2.ObjectRef
    action: _change_pb2.Action
    outcome: Outcome
    message: str
    hook: _change_pb2.HookPhase
    written: bool
    def __init__(self, object: _Optional[_Union[_common_pb2.ObjectRef, _Mapping]] = ..., action: _Optional[_Union[_change_pb2.Action, str]] = ..., outcome: _Optional[_Union[Outcome, str]] = ..., message: _Optional[str] = ..., hook: _Optional[_Union[_change_pb2.HookPhase, str]] = ..., written: _Optional[bool] = ...) -> None: ...

class Totals(_message.Message):
    __slots__ = ("changed", "unchanged", "failed", "skipped")
    CHANGED_FIELD_NUMBER: _ClassVar[int]
    UNCHANGED_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    changed: int
    unchanged: int
    failed: int
    skipped: int
    def __init__(self, changed: _Optional[int] = ..., unchanged: _Optional[int] = ..., failed: _Optional[int] = ..., skipped: _Optional[int] = ...) -> None: ...
