import datetime

from capstan.apply.v1 import event_pb2 as _event_pb2
from capstan.apply.v1 import health_pb2 as _health_pb2
from capstan.apply.v1 import revision_pb2 as _revision_pb2
from capstan.common.v1 import common_pb2 as _common_pb2
from capstan.plan.v1 import change_pb2 as _change_pb2
from capstan.plan.v1 import options_pb2 as _options_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ListRevisionsRequest(_message.Message):
    __slots__ = ("set", "namespace", "cluster")
    SET_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    set: str
    namespace: str
    cluster: str
    def __init__(self, set: _Optional[str] = ..., namespace: _Optional[str] = ..., cluster: _Optional[str] = ...) -> None: ...

class ListRevisionsResponse(_message.Message):
    __slots__ = ("revisions", "default_rollback", "limit")
    REVISIONS_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_ROLLBACK_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    revisions: _containers.RepeatedCompositeFieldContainer[_revision_pb2.Revision]
    default_rollback: int
    limit: int
    def __init__(self, revisions: _Optional[_Iterable[_Union[_revision_pb2.Revision, _Mapping]]] = ..., default_rollback: _Optional[int] = ..., limit: _Optional[int] = ...) -> None: ...

class CompareRevisionsRequest(_message.Message):
    __slots__ = ("set", "namespace", "cluster", "from_revision", "to_revision")
    SET_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    FROM_REVISION_FIELD_NUMBER: _ClassVar[int]
    TO_REVISION_FIELD_NUMBER: _ClassVar[int]
    set: str
    namespace: str
    cluster: str
    from_revision: int
    to_revision: int
    def __init__(self, set: _Optional[str] = ..., namespace: _Optional[str] = ..., cluster: _Optional[str] = ..., from_revision: _Optional[int] = ..., to_revision: _Optional[int] = ...) -> None: ...

class CompareRevisionsResponse(_message.Message):
    __slots__ = ("changes", "summary", "from_revision", "to_revision", "faults")
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    FROM_REVISION_FIELD_NUMBER: _ClassVar[int]
    TO_REVISION_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    changes: _containers.RepeatedCompositeFieldContainer[_change_pb2.Change]
    summary: _change_pb2.Summary
    from_revision: int
    to_revision: int
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, changes: _Optional[_Iterable[_Union[_change_pb2.Change, _Mapping]]] = ..., summary: _Optional[_Union[_change_pb2.Summary, _Mapping]] = ..., from_revision: _Optional[int] = ..., to_revision: _Optional[int] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...

class PlanRollbackRequest(_message.Message):
    __slots__ = ("set", "revision", "options", "save")
    SET_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    SAVE_FIELD_NUMBER: _ClassVar[int]
    set: str
    revision: int
    options: _options_pb2.Options
    save: bool
    def __init__(self, set: _Optional[str] = ..., revision: _Optional[int] = ..., options: _Optional[_Union[_options_pb2.Options, _Mapping]] = ..., save: _Optional[bool] = ...) -> None: ...

class PlanRollbackResponse(_message.Message):
    __slots__ = ("revision", "changes", "summary", "saved_plan", "faults")
    REVISION_FIELD_NUMBER: _ClassVar[int]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    SAVED_PLAN_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    revision: _revision_pb2.Revision
    changes: _containers.RepeatedCompositeFieldContainer[_change_pb2.Change]
    summary: _change_pb2.Summary
    saved_plan: str
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, revision: _Optional[_Union[_revision_pb2.Revision, _Mapping]] = ..., changes: _Optional[_Iterable[_Union[_change_pb2.Change, _Mapping]]] = ..., summary: _Optional[_Union[_change_pb2.Summary, _Mapping]] = ..., saved_plan: _Optional[str] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...

class RollbackRequest(_message.Message):
    __slots__ = ("set", "revision", "options", "plan", "wait", "timeout", "health_checks", "logs", "manifest_set")
    SET_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    HEALTH_CHECKS_FIELD_NUMBER: _ClassVar[int]
    LOGS_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_SET_FIELD_NUMBER: _ClassVar[int]
    set: str
    revision: int
    options: _options_pb2.Options
    plan: str
    wait: bool
    timeout: _duration_pb2.Duration
    health_checks: _containers.RepeatedCompositeFieldContainer[_health_pb2.HealthCheck]
    logs: bool
    manifest_set: str
    def __init__(self, set: _Optional[str] = ..., revision: _Optional[int] = ..., options: _Optional[_Union[_options_pb2.Options, _Mapping]] = ..., plan: _Optional[str] = ..., wait: _Optional[bool] = ..., timeout: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., health_checks: _Optional[_Iterable[_Union[_health_pb2.HealthCheck, _Mapping]]] = ..., logs: _Optional[bool] = ..., manifest_set: _Optional[str] = ...) -> None: ...

class RollbackResponse(_message.Message):
    __slots__ = ("events", "faults")
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[_event_pb2.Event]
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, events: _Optional[_Iterable[_Union[_event_pb2.Event, _Mapping]]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...
