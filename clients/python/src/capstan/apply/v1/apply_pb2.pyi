import datetime

from capstan.apply.v1 import event_pb2 as _event_pb2
from capstan.apply.v1 import fleet_pb2 as _fleet_pb2
from capstan.apply.v1 import health_pb2 as _health_pb2
from capstan.apply.v1 import revision_pb2 as _revision_pb2
from capstan.apply.v1 import scale_pb2 as _scale_pb2
from capstan.build.v1 import build_pb2 as _build_pb2
from capstan.common.v1 import common_pb2 as _common_pb2
from capstan.plan.v1 import options_pb2 as _options_pb2
from capstan.plan.v1 import plan_pb2 as _plan_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ApplyRequest(_message.Message):
    __slots__ = ("source", "set", "options", "plan", "wait", "timeout", "health_checks", "rollback_on_failure", "logs", "history_limit", "source_revision", "manifest_set")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SET_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    HEALTH_CHECKS_FIELD_NUMBER: _ClassVar[int]
    ROLLBACK_ON_FAILURE_FIELD_NUMBER: _ClassVar[int]
    LOGS_FIELD_NUMBER: _ClassVar[int]
    HISTORY_LIMIT_FIELD_NUMBER: _ClassVar[int]
    SOURCE_REVISION_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_SET_FIELD_NUMBER: _ClassVar[int]
    source: _build_pb2.Source
    set: str
    options: _options_pb2.Options
    plan: str
    wait: bool
    timeout: _duration_pb2.Duration
    health_checks: _containers.RepeatedCompositeFieldContainer[_health_pb2.HealthCheck]
    rollback_on_failure: bool
    logs: bool
    history_limit: int
    source_revision: str
    manifest_set: str
    def __init__(self, source: _Optional[_Union[_build_pb2.Source, _Mapping]] = ..., set: _Optional[str] = ..., options: _Optional[_Union[_options_pb2.Options, _Mapping]] = ..., plan: _Optional[str] = ..., wait: _Optional[bool] = ..., timeout: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., health_checks: _Optional[_Iterable[_Union[_health_pb2.HealthCheck, _Mapping]]] = ..., rollback_on_failure: _Optional[bool] = ..., logs: _Optional[bool] = ..., history_limit: _Optional[int] = ..., source_revision: _Optional[str] = ..., manifest_set: _Optional[str] = ...) -> None: ...

class ApplyResponse(_message.Message):
    __slots__ = ("events", "faults")
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[_event_pb2.Event]
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, events: _Optional[_Iterable[_Union[_event_pb2.Event, _Mapping]]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...

class DestroyRequest(_message.Message):
    __slots__ = ("set", "options", "plan", "timeout", "logs")
    SET_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    LOGS_FIELD_NUMBER: _ClassVar[int]
    set: str
    options: _options_pb2.Options
    plan: str
    timeout: _duration_pb2.Duration
    logs: bool
    def __init__(self, set: _Optional[str] = ..., options: _Optional[_Union[_options_pb2.Options, _Mapping]] = ..., plan: _Optional[str] = ..., timeout: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., logs: _Optional[bool] = ...) -> None: ...

class DestroyResponse(_message.Message):
    __slots__ = ("events", "faults")
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[_event_pb2.Event]
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, events: _Optional[_Iterable[_Union[_event_pb2.Event, _Mapping]]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...

class ForgetRequest(_message.Message):
    __slots__ = ("set", "namespace", "cluster")
    SET_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    set: str
    namespace: str
    cluster: str
    def __init__(self, set: _Optional[str] = ..., namespace: _Optional[str] = ..., cluster: _Optional[str] = ...) -> None: ...

class ForgetResponse(_message.Message):
    __slots__ = ("set",)
    SET_FIELD_NUMBER: _ClassVar[int]
    set: SetInfo
    def __init__(self, set: _Optional[_Union[SetInfo, _Mapping]] = ...) -> None: ...

class SetInfo(_message.Message):
    __slots__ = ("namespace", "name", "members", "revision", "create_time", "health", "message")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    HEALTH_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    name: str
    members: int
    revision: _revision_pb2.Revision
    create_time: _timestamp_pb2.Timestamp
    health: _health_pb2.Health
    message: str
    def __init__(self, namespace: _Optional[str] = ..., name: _Optional[str] = ..., members: _Optional[int] = ..., revision: _Optional[_Union[_revision_pb2.Revision, _Mapping]] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., health: _Optional[_Union[_health_pb2.Health, str]] = ..., message: _Optional[str] = ...) -> None: ...

class StatusRequest(_message.Message):
    __slots__ = ("set", "namespace", "watch", "health_checks", "cluster")
    SET_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    WATCH_FIELD_NUMBER: _ClassVar[int]
    HEALTH_CHECKS_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    set: str
    namespace: str
    watch: bool
    health_checks: _containers.RepeatedCompositeFieldContainer[_health_pb2.HealthCheck]
    cluster: str
    def __init__(self, set: _Optional[str] = ..., namespace: _Optional[str] = ..., watch: _Optional[bool] = ..., health_checks: _Optional[_Iterable[_Union[_health_pb2.HealthCheck, _Mapping]]] = ..., cluster: _Optional[str] = ...) -> None: ...

class MemberStatus(_message.Message):
    __slots__ = ("object", "health", "message")
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    HEALTH_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    object: _common_pb2.ObjectRef
    health: _health_pb2.Health
    message: str
    def __init__(self, object: _Optional[_Union[_common_pb2.ObjectRef, _Mapping]] = ..., health: _Optional[_Union[_health_pb2.Health, str]] = ..., message: _Optional[str] = ...) -> None: ...

class StatusResponse(_message.Message):
    __slots__ = ("members", "set", "faults", "warnings", "failed_run")
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    SET_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    FAILED_RUN_FIELD_NUMBER: _ClassVar[int]
    members: _containers.RepeatedCompositeFieldContainer[MemberStatus]
    set: SetInfo
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    failed_run: FailedRun
    def __init__(self, members: _Optional[_Iterable[_Union[MemberStatus, _Mapping]]] = ..., set: _Optional[_Union[SetInfo, _Mapping]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ..., warnings: _Optional[_Iterable[str]] = ..., failed_run: _Optional[_Union[FailedRun, _Mapping]] = ...) -> None: ...

class FailedRun(_message.Message):
    __slots__ = ("end_time", "failures")
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    FAILURES_FIELD_NUMBER: _ClassVar[int]
    end_time: _timestamp_pb2.Timestamp
    failures: _containers.RepeatedCompositeFieldContainer[Failure]
    def __init__(self, end_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., failures: _Optional[_Iterable[_Union[Failure, _Mapping]]] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("object", "hook", "message")
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    HOOK_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    object: _common_pb2.ObjectRef
    hook: bool
    message: str
    def __init__(self, object: _Optional[_Union[_common_pb2.ObjectRef, _Mapping]] = ..., hook: _Optional[bool] = ..., message: _Optional[str] = ...) -> None: ...

class ListSetsRequest(_message.Message):
    __slots__ = ("namespace", "cluster", "with_health")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    WITH_HEALTH_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    cluster: str
    with_health: bool
    def __init__(self, namespace: _Optional[str] = ..., cluster: _Optional[str] = ..., with_health: _Optional[bool] = ...) -> None: ...

class ListSetsResponse(_message.Message):
    __slots__ = ("sets", "lock", "faults")
    SETS_FIELD_NUMBER: _ClassVar[int]
    LOCK_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    sets: _containers.RepeatedCompositeFieldContainer[SetInfo]
    lock: ClusterLock
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, sets: _Optional[_Iterable[_Union[SetInfo, _Mapping]]] = ..., lock: _Optional[_Union[ClusterLock, _Mapping]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...

class RolloutRequest(_message.Message):
    __slots__ = ("fleet", "plan", "apply", "destroy", "forget", "status", "approved_plans")
    class ApprovedPlansEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    FLEET_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    APPLY_FIELD_NUMBER: _ClassVar[int]
    DESTROY_FIELD_NUMBER: _ClassVar[int]
    FORGET_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    APPROVED_PLANS_FIELD_NUMBER: _ClassVar[int]
    fleet: _fleet_pb2.Fleet
    plan: _plan_pb2.PlanRequest
    apply: ApplyRequest
    destroy: DestroyRequest
    forget: ForgetRequest
    status: StatusRequest
    approved_plans: _containers.ScalarMap[str, str]
    def __init__(self, fleet: _Optional[_Union[_fleet_pb2.Fleet, _Mapping]] = ..., plan: _Optional[_Union[_plan_pb2.PlanRequest, _Mapping]] = ..., apply: _Optional[_Union[ApplyRequest, _Mapping]] = ..., destroy: _Optional[_Union[DestroyRequest, _Mapping]] = ..., forget: _Optional[_Union[ForgetRequest, _Mapping]] = ..., status: _Optional[_Union[StatusRequest, _Mapping]] = ..., approved_plans: _Optional[_Mapping[str, str]] = ...) -> None: ...

class RolloutResponse(_message.Message):
    __slots__ = ("cluster", "plan", "progress", "status", "result", "warnings", "faults", "saved_plan", "summary")
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    SAVED_PLAN_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    cluster: str
    plan: _plan_pb2.PlanResponse
    progress: ApplyResponse
    status: StatusResponse
    result: _fleet_pb2.ClusterResult
    warnings: _containers.RepeatedScalarFieldContainer[str]
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    saved_plan: str
    summary: _fleet_pb2.RolloutSummary
    def __init__(self, cluster: _Optional[str] = ..., plan: _Optional[_Union[_plan_pb2.PlanResponse, _Mapping]] = ..., progress: _Optional[_Union[ApplyResponse, _Mapping]] = ..., status: _Optional[_Union[StatusResponse, _Mapping]] = ..., result: _Optional[_Union[_fleet_pb2.ClusterResult, _Mapping]] = ..., warnings: _Optional[_Iterable[str]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ..., saved_plan: _Optional[str] = ..., summary: _Optional[_Union[_fleet_pb2.RolloutSummary, _Mapping]] = ...) -> None: ...

class ClusterLock(_message.Message):
    __slots__ = ("reason", "lock_time")
    REASON_FIELD_NUMBER: _ClassVar[int]
    LOCK_TIME_FIELD_NUMBER: _ClassVar[int]
    reason: str
    lock_time: _timestamp_pb2.Timestamp
    def __init__(self, reason: _Optional[str] = ..., lock_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class LockRequest(_message.Message):
    __slots__ = ("reason",)
    REASON_FIELD_NUMBER: _ClassVar[int]
    reason: str
    def __init__(self, reason: _Optional[str] = ...) -> None: ...

class LockResponse(_message.Message):
    __slots__ = ("lock",)
    LOCK_FIELD_NUMBER: _ClassVar[int]
    lock: ClusterLock
    def __init__(self, lock: _Optional[_Union[ClusterLock, _Mapping]] = ...) -> None: ...

class UnlockRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class UnlockResponse(_message.Message):
    __slots__ = ("lock",)
    LOCK_FIELD_NUMBER: _ClassVar[int]
    lock: ClusterLock
    def __init__(self, lock: _Optional[_Union[ClusterLock, _Mapping]] = ...) -> None: ...
