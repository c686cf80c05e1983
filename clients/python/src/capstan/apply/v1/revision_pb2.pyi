import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RevisionOutcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REVISION_OUTCOME_UNSPECIFIED: _ClassVar[RevisionOutcome]
    REVISION_OUTCOME_SUCCEEDED: _ClassVar[RevisionOutcome]
    REVISION_OUTCOME_FAILED: _ClassVar[RevisionOutcome]
    REVISION_OUTCOME_UNFINISHED: _ClassVar[RevisionOutcome]
REVISION_OUTCOME_UNSPECIFIED: RevisionOutcome
REVISION_OUTCOME_SUCCEEDED: RevisionOutcome
REVISION_OUTCOME_FAILED: RevisionOutcome
REVISION_OUTCOME_UNFINISHED: RevisionOutcome

class Revision(_message.Message):
    __slots__ = ("number", "start_time", "end_time", "caller", "source_revision", "outcome", "message", "counts", "selector", "rollback_to", "automatic", "restorable")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    CALLER_FIELD_NUMBER: _ClassVar[int]
    SOURCE_REVISION_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    SELECTOR_FIELD_NUMBER: _ClassVar[int]
    ROLLBACK_TO_FIELD_NUMBER: _ClassVar[int]
    AUTOMATIC_FIELD_NUMBER: _ClassVar[int]
    RESTORABLE_FIELD_NUMBER: _ClassVar[int]
    number: int
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    caller: str
    source_revision: str
    outcome: RevisionOutcome
    message: str
    counts: RevisionCounts
    selector: str
    rollback_to: int
    automatic: bool
    restorable: bool
    def __init__(self, number: _Optional[int] = ..., start_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., caller: _Optional[str] = ..., source_revision: _Optional[str] = ..., outcome: _Optional[_Union[RevisionOutcome, str]] = ..., message: _Optional[str] = ..., counts: _Optional[_Union[RevisionCounts, _Mapping]] = ..., selector: _Optional[str] = ..., rollback_to: _Optional[int] = ..., automatic: _Optional[bool] = ..., restorable: _Optional[bool] = ...) -> None: ...

class RevisionCounts(_message.Message):
    __slots__ = ("created", "updated", "deleted", "unchanged", "failed", "skipped", "hooks")
    CREATED_FIELD_NUMBER: _ClassVar[int]
    UPDATED_FIELD_NUMBER: _ClassVar[int]
    DELETED_FIELD_NUMBER: _ClassVar[int]
    UNCHANGED_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    HOOKS_FIELD_NUMBER: _ClassVar[int]
    created: int
    updated: int
    deleted: int
    unchanged: int
    failed: int
    skipped: int
    hooks: int
    def __init__(self, created: _Optional[int] = ..., updated: _Optional[int] = ..., deleted: _Optional[int] = ..., unchanged: _Optional[int] = ..., failed: _Optional[int] = ..., skipped: _Optional[int] = ..., hooks: _Optional[int] = ...) -> None: ...
