import datetime

from capstan.apply.v1 import health_pb2 as _health_pb2
from capstan.common.v1 import common_pb2 as _common_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STATE_UNSPECIFIED: _ClassVar[State]
    STATE_READY: _ClassVar[State]
    STATE_PROGRESSING: _ClassVar[State]
    STATE_AWAITING_APPROVAL: _ClassVar[State]
    STATE_FAILED: _ClassVar[State]
    STATE_SUSPENDED: _ClassVar[State]
STATE_UNSPECIFIED: State
STATE_READY: State
STATE_PROGRESSING: State
STATE_AWAITING_APPROVAL: State
STATE_FAILED: State
STATE_SUSPENDED: State

class ManifestSet(_message.Message):
    __slots__ = ("namespace", "name", "state", "reason", "message", "applied_revision", "attempted_revision", "objects", "errors", "warnings", "plan", "last_approver", "depends_on", "failure_time", "signer", "create_time", "source", "manual", "last_approved_plan", "set", "cluster", "cluster_selector", "clusters", "halted_by", "health_checks")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    APPLIED_REVISION_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTED_REVISION_FIELD_NUMBER: _ClassVar[int]
    OBJECTS_FIELD_NUMBER: _ClassVar[int]
    ERRORS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    LAST_APPROVER_FIELD_NUMBER: _ClassVar[int]
    DEPENDS_ON_FIELD_NUMBER: _ClassVar[int]
    FAILURE_TIME_FIELD_NUMBER: _ClassVar[int]
    SIGNER_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    MANUAL_FIELD_NUMBER: _ClassVar[int]
    LAST_APPROVED_PLAN_FIELD_NUMBER: _ClassVar[int]
    SET_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_SELECTOR_FIELD_NUMBER: _ClassVar[int]
    CLUSTERS_FIELD_NUMBER: _ClassVar[int]
    HALTED_BY_FIELD_NUMBER: _ClassVar[int]
    HEALTH_CHECKS_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    name: str
    state: State
    reason: str
    message: str
    applied_revision: str
    attempted_revision: str
    objects: int
    errors: _containers.RepeatedCompositeFieldContainer[RoundError]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    plan: PendingPlan
    last_approver: str
    depends_on: _containers.RepeatedScalarFieldContainer[str]
    failure_time: _timestamp_pb2.Timestamp
    signer: str
    create_time: _timestamp_pb2.Timestamp
    source: str
    manual: bool
    last_approved_plan: str
    set: str
    cluster: str
    cluster_selector: str
    clusters: _containers.RepeatedCompositeFieldContainer[ClusterRound]
    halted_by: _containers.RepeatedScalarFieldContainer[str]
    health_checks: _containers.RepeatedCompositeFieldContainer[_health_pb2.HealthCheck]
    def __init__(self, namespace: _Optional[str] = ..., name: _Optional[str] = ..., state: _Optional[_Union[State, str]] = ..., reason: _Optional[str] = ..., message: _Optional[str] = ..., applied_revision: _Optional[str] = ..., attempted_revision: _Optional[str] = ..., objects: _Optional[int] = ..., errors: _Optional[_Iterable[_Union[RoundError, _Mapping]]] = ..., warnings: _Optional[_Iterable[str]] = ..., plan: _Optional[_Union[PendingPlan, _Mapping]] = ..., last_approver: _Optional[str] = ..., depends_on: _Optional[_Iterable[str]] = ..., failure_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., signer: _Optional[str] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., source: _Optional[str] = ..., manual: _Optional[bool] = ..., last_approved_plan: _Optional[str] = ..., set: _Optional[str] = ..., cluster: _Optional[str] = ..., cluster_selector: _Optional[str] = ..., clusters: _Optional[_Iterable[_Union[ClusterRound, _Mapping]]] = ..., halted_by: _Optional[_Iterable[str]] = ..., health_checks: _Optional[_Iterable[_Union[_health_pb2.HealthCheck, _Mapping]]] = ...) -> None: ...

class ClusterRound(_message.Message):
    __slots__ = ("cluster", "outcome", "message")
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    cluster: str
    outcome: str
    message: str
    def __init__(self, cluster: _Optional[str] = ..., outcome: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class RoundError(_message.Message):
    __slots__ = ("cluster", "reason", "message", "hint")
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    HINT_FIELD_NUMBER: _ClassVar[int]
    cluster: str
    reason: str
    message: str
    hint: str
    def __init__(self, cluster: _Optional[str] = ..., reason: _Optional[str] = ..., message: _Optional[str] = ..., hint: _Optional[str] = ...) -> None: ...

class PendingPlan(_message.Message):
    __slots__ = ("id", "total", "changes")
    ID_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    id: str
    total: int
    changes: _containers.RepeatedCompositeFieldContainer[PendingChange]
    def __init__(self, id: _Optional[str] = ..., total: _Optional[int] = ..., changes: _Optional[_Iterable[_Union[PendingChange, _Mapping]]] = ...) -> None: ...

class PendingChange(_message.Message):
    __slots__ = ("cluster", "object", "action", "diff", "takes_with_it", "effects")
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    DIFF_FIELD_NUMBER: _ClassVar[int]
    TAKES_WITH_IT_FIELD_NUMBER: _ClassVar[int]
    EFFECTS_FIELD_NUMBER: _ClassVar[int]
    cluster: str
    object: str
    action: str
    diff: str
    takes_with_it: _containers.RepeatedScalarFieldContainer[str]
    effects: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, cluster: _Optional[str] = ..., object: _Optional[str] = ..., action: _Optional[str] = ..., diff: _Optional[str] = ..., takes_with_it: _Optional[_Iterable[str]] = ..., effects: _Optional[_Iterable[str]] = ...) -> None: ...

class ListManifestSetsRequest(_message.Message):
    __slots__ = ("namespace",)
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    def __init__(self, namespace: _Optional[str] = ...) -> None: ...

class ListManifestSetsResponse(_message.Message):
    __slots__ = ("manifest_sets", "faults")
    MANIFEST_SETS_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    manifest_sets: _containers.RepeatedCompositeFieldContainer[ManifestSet]
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, manifest_sets: _Optional[_Iterable[_Union[ManifestSet, _Mapping]]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...

class WatchManifestSetsRequest(_message.Message):
    __slots__ = ("namespace", "name")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    name: str
    def __init__(self, namespace: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class WatchManifestSetsResponse(_message.Message):
    __slots__ = ("manifest_sets", "removed", "complete", "faults")
    MANIFEST_SETS_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    manifest_sets: _containers.RepeatedCompositeFieldContainer[ManifestSet]
    removed: _containers.RepeatedScalarFieldContainer[str]
    complete: bool
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, manifest_sets: _Optional[_Iterable[_Union[ManifestSet, _Mapping]]] = ..., removed: _Optional[_Iterable[str]] = ..., complete: _Optional[bool] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...

class ReadPlanRequest(_message.Message):
    __slots__ = ("set", "namespace", "plan_id")
    SET_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    PLAN_ID_FIELD_NUMBER: _ClassVar[int]
    set: str
    namespace: str
    plan_id: str
    def __init__(self, set: _Optional[str] = ..., namespace: _Optional[str] = ..., plan_id: _Optional[str] = ...) -> None: ...

class ReadPlanResponse(_message.Message):
    __slots__ = ("plan", "faults")
    PLAN_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    plan: PendingPlan
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, plan: _Optional[_Union[PendingPlan, _Mapping]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...

class GetManifestSetRequest(_message.Message):
    __slots__ = ("set", "namespace")
    SET_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    set: str
    namespace: str
    def __init__(self, set: _Optional[str] = ..., namespace: _Optional[str] = ...) -> None: ...

class GetManifestSetResponse(_message.Message):
    __slots__ = ("manifest_set",)
    MANIFEST_SET_FIELD_NUMBER: _ClassVar[int]
    manifest_set: ManifestSet
    def __init__(self, manifest_set: _Optional[_Union[ManifestSet, _Mapping]] = ...) -> None: ...

class ReconcileRequest(_message.Message):
    __slots__ = ("set", "namespace", "wait", "timeout")
    SET_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    set: str
    namespace: str
    wait: bool
    timeout: _duration_pb2.Duration
    def __init__(self, set: _Optional[str] = ..., namespace: _Optional[str] = ..., wait: _Optional[bool] = ..., timeout: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class ReconcileResponse(_message.Message):
    __slots__ = ("manifest_set",)
    MANIFEST_SET_FIELD_NUMBER: _ClassVar[int]
    manifest_set: ManifestSet
    def __init__(self, manifest_set: _Optional[_Union[ManifestSet, _Mapping]] = ...) -> None: ...

class SuspendRequest(_message.Message):
    __slots__ = ("set", "namespace", "wait", "timeout")
    SET_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    set: str
    namespace: str
    wait: bool
    timeout: _duration_pb2.Duration
    def __init__(self, set: _Optional[str] = ..., namespace: _Optional[str] = ..., wait: _Optional[bool] = ..., timeout: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class SuspendResponse(_message.Message):
    __slots__ = ("manifest_set",)
    MANIFEST_SET_FIELD_NUMBER: _ClassVar[int]
    manifest_set: ManifestSet
    def __init__(self, manifest_set: _Optional[_Union[ManifestSet, _Mapping]] = ...) -> None: ...

class ResumeRequest(_message.Message):
    __slots__ = ("set", "namespace", "wait", "timeout")
    SET_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    set: str
    namespace: str
    wait: bool
    timeout: _duration_pb2.Duration
    def __init__(self, set: _Optional[str] = ..., namespace: _Optional[str] = ..., wait: _Optional[bool] = ..., timeout: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class ResumeResponse(_message.Message):
    __slots__ = ("manifest_set",)
    MANIFEST_SET_FIELD_NUMBER: _ClassVar[int]
    manifest_set: ManifestSet
    def __init__(self, manifest_set: _Optional[_Union[ManifestSet, _Mapping]] = ...) -> None: ...

class ApproveRequest(_message.Message):
    __slots__ = ("set", "namespace", "plan_id", "wait", "timeout")
    SET_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    PLAN_ID_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    set: str
    namespace: str
    plan_id: str
    wait: bool
    timeout: _duration_pb2.Duration
    def __init__(self, set: _Optional[str] = ..., namespace: _Optional[str] = ..., plan_id: _Optional[str] = ..., wait: _Optional[bool] = ..., timeout: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class ApproveResponse(_message.Message):
    __slots__ = ("manifest_set", "approver")
    MANIFEST_SET_FIELD_NUMBER: _ClassVar[int]
    APPROVER_FIELD_NUMBER: _ClassVar[int]
    manifest_set: ManifestSet
    approver: str
    def __init__(self, manifest_set: _Optional[_Union[ManifestSet, _Mapping]] = ..., approver: _Optional[str] = ...) -> None: ...
