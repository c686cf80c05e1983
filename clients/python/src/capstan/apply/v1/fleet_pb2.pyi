from capstan.apply.v1 import event_pb2 as _event_pb2
from capstan.common.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Fleet(_message.Message):
    __slots__ = ("selector", "namespace", "all_namespaces", "parallel", "include_unwell", "first")
    SELECTOR_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    ALL_NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    PARALLEL_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_UNWELL_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    selector: str
    namespace: str
    all_namespaces: bool
    parallel: int
    include_unwell: bool
    first: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, selector: _Optional[str] = ..., namespace: _Optional[str] = ..., all_namespaces: _Optional[bool] = ..., parallel: _Optional[int] = ..., include_unwell: _Optional[bool] = ..., first: _Optional[_Iterable[str]] = ...) -> None: ...

class ClusterResult(_message.Message):
    __slots__ = ("outcome", "message", "faults")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    outcome: _event_pb2.Outcome
    message: str
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, outcome: _Optional[_Union[_event_pb2.Outcome, str]] = ..., message: _Optional[str] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...

class RolloutSummary(_message.Message):
    __slots__ = ("done", "failed", "skipped", "has_changes", "halted_by")
    DONE_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    HAS_CHANGES_FIELD_NUMBER: _ClassVar[int]
    HALTED_BY_FIELD_NUMBER: _ClassVar[int]
    done: int
    failed: int
    skipped: int
    has_changes: bool
    halted_by: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, done: _Optional[int] = ..., failed: _Optional[int] = ..., skipped: _Optional[int] = ..., has_changes: _Optional[bool] = ..., halted_by: _Optional[_Iterable[str]] = ...) -> None: ...
