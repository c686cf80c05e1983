import datetime

from capstan.apply.v1 import apply_pb2 as _apply_pb2
from capstan.apply.v1 import event_pb2 as _event_pb2
from capstan.apply.v1 import health_pb2 as _health_pb2
from capstan.common.v1 import common_pb2 as _common_pb2
from capstan.plan.v1 import change_pb2 as _change_pb2
from capstan.plan.v1 import plan_pb2 as _plan_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class WatchSetsRequest(_message.Message):
    __slots__ = ("namespace",)
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    def __init__(self, namespace: _Optional[str] = ...) -> None: ...

class WatchSetsResponse(_message.Message):
    __slots__ = ("sets", "removed", "complete", "faults")
    SETS_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    sets: _containers.RepeatedCompositeFieldContainer[_apply_pb2.SetInfo]
    removed: _containers.RepeatedScalarFieldContainer[str]
    complete: bool
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, sets: _Optional[_Iterable[_Union[_apply_pb2.SetInfo, _Mapping]]] = ..., removed: _Optional[_Iterable[str]] = ..., complete: _Optional[bool] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...

class WatchTreeRequest(_message.Message):
    __slots__ = ("set", "cluster", "health_checks")
    SET_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    HEALTH_CHECKS_FIELD_NUMBER: _ClassVar[int]
    set: str
    cluster: str
    health_checks: _containers.RepeatedCompositeFieldContainer[_health_pb2.HealthCheck]
    def __init__(self, set: _Optional[str] = ..., cluster: _Optional[str] = ..., health_checks: _Optional[_Iterable[_Union[_health_pb2.HealthCheck, _Mapping]]] = ...) -> None: ...

class Node(_message.Message):
    __slots__ = ("object", "owner", "health", "message", "culprit", "restarts")
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    HEALTH_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    CULPRIT_FIELD_NUMBER: _ClassVar[int]
    RESTARTS_FIELD_NUMBER: _ClassVar[int]
    object: _common_pb2.ObjectRef
    owner: _common_pb2.ObjectRef
    health: _health_pb2.Health
    message: str
    culprit: _common_pb2.ObjectRef
    restarts: int
    def __init__(self, object: _Optional[_Union[_common_pb2.ObjectRef, _Mapping]] = ..., owner: _Optional[_Union[_common_pb2.ObjectRef, _Mapping]] = ..., health: _Optional[_Union[_health_pb2.Health, str]] = ..., message: _Optional[str] = ..., culprit: _Optional[_Union[_common_pb2.ObjectRef, _Mapping]] = ..., restarts: _Optional[int] = ...) -> None: ...

class WatchTreeResponse(_message.Message):
    __slots__ = ("nodes", "removed", "complete", "set", "failed_run", "warnings", "faults")
    NODES_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    SET_FIELD_NUMBER: _ClassVar[int]
    FAILED_RUN_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedCompositeFieldContainer[Node]
    removed: _containers.RepeatedCompositeFieldContainer[_common_pb2.ObjectRef]
    complete: bool
    set: _apply_pb2.SetInfo
    failed_run: _apply_pb2.FailedRun
    warnings: _containers.RepeatedScalarFieldContainer[str]
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, nodes: _Optional[_Iterable[_Union[Node, _Mapping]]] = ..., removed: _Optional[_Iterable[_Union[_common_pb2.ObjectRef, _Mapping]]] = ..., complete: _Optional[bool] = ..., set: _Optional[_Union[_apply_pb2.SetInfo, _Mapping]] = ..., failed_run: _Optional[_Union[_apply_pb2.FailedRun, _Mapping]] = ..., warnings: _Optional[_Iterable[str]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...

class WatchObjectRequest(_message.Message):
    __slots__ = ("object", "set", "cluster")
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    SET_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    object: _common_pb2.ObjectRef
    set: str
    cluster: str
    def __init__(self, object: _Optional[_Union[_common_pb2.ObjectRef, _Mapping]] = ..., set: _Optional[str] = ..., cluster: _Optional[str] = ...) -> None: ...

class WatchObjectResponse(_message.Message):
    __slots__ = ("manifest", "events", "containers", "warnings", "faults")
    MANIFEST_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    CONTAINERS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    manifest: str
    events: _containers.RepeatedCompositeFieldContainer[ObjectEvent]
    containers: _containers.RepeatedCompositeFieldContainer[Container]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, manifest: _Optional[str] = ..., events: _Optional[_Iterable[_Union[ObjectEvent, _Mapping]]] = ..., containers: _Optional[_Iterable[_Union[Container, _Mapping]]] = ..., warnings: _Optional[_Iterable[str]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...

class ObjectEvent(_message.Message):
    __slots__ = ("warning", "reason", "message", "count", "time")
    WARNING_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    warning: bool
    reason: str
    message: str
    count: int
    time: _timestamp_pb2.Timestamp
    def __init__(self, warning: _Optional[bool] = ..., reason: _Optional[str] = ..., message: _Optional[str] = ..., count: _Optional[int] = ..., time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class Container(_message.Message):
    __slots__ = ("name", "ready", "restarts", "suspect", "see_previous")
    NAME_FIELD_NUMBER: _ClassVar[int]
    READY_FIELD_NUMBER: _ClassVar[int]
    RESTARTS_FIELD_NUMBER: _ClassVar[int]
    SUSPECT_FIELD_NUMBER: _ClassVar[int]
    SEE_PREVIOUS_FIELD_NUMBER: _ClassVar[int]
    name: str
    ready: bool
    restarts: int
    suspect: bool
    see_previous: bool
    def __init__(self, name: _Optional[str] = ..., ready: _Optional[bool] = ..., restarts: _Optional[int] = ..., suspect: _Optional[bool] = ..., see_previous: _Optional[bool] = ...) -> None: ...

class WatchDriftRequest(_message.Message):
    __slots__ = ("set", "cluster")
    SET_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    set: str
    cluster: str
    def __init__(self, set: _Optional[str] = ..., cluster: _Optional[str] = ...) -> None: ...

class WatchDriftResponse(_message.Message):
    __slots__ = ("changes", "complete", "revision", "warnings", "faults")
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    changes: _containers.RepeatedCompositeFieldContainer[_change_pb2.Change]
    complete: bool
    revision: int
    warnings: _containers.RepeatedScalarFieldContainer[str]
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, changes: _Optional[_Iterable[_Union[_change_pb2.Change, _Mapping]]] = ..., complete: _Optional[bool] = ..., revision: _Optional[int] = ..., warnings: _Optional[_Iterable[str]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...

class GetOrderRequest(_message.Message):
    __slots__ = ("set", "cluster")
    SET_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    set: str
    cluster: str
    def __init__(self, set: _Optional[str] = ..., cluster: _Optional[str] = ...) -> None: ...

class GetOrderResponse(_message.Message):
    __slots__ = ("nodes", "faults")
    NODES_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedCompositeFieldContainer[_plan_pb2.GraphNode]
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, nodes: _Optional[_Iterable[_Union[_plan_pb2.GraphNode, _Mapping]]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...

class ReadLogRequest(_message.Message):
    __slots__ = ("namespace", "pod", "container", "previous", "lines", "set", "cluster")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    POD_FIELD_NUMBER: _ClassVar[int]
    CONTAINER_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    SET_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    pod: str
    container: str
    previous: bool
    lines: int
    set: str
    cluster: str
    def __init__(self, namespace: _Optional[str] = ..., pod: _Optional[str] = ..., container: _Optional[str] = ..., previous: _Optional[bool] = ..., lines: _Optional[int] = ..., set: _Optional[str] = ..., cluster: _Optional[str] = ...) -> None: ...

class ReadLogResponse(_message.Message):
    __slots__ = ("log",)
    LOG_FIELD_NUMBER: _ClassVar[int]
    log: _event_pb2.Log
    def __init__(self, log: _Optional[_Union[_event_pb2.Log, _Mapping]] = ...) -> None: ...
