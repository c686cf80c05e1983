import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Verdict(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    VERDICT_UNSPECIFIED: _ClassVar[Verdict]
    VERDICT_WELL: _ClassVar[Verdict]
    VERDICT_PROGRESSING: _ClassVar[Verdict]
    VERDICT_DEGRADED: _ClassVar[Verdict]
    VERDICT_FAILED: _ClassVar[Verdict]
    VERDICT_PAUSED: _ClassVar[Verdict]
    VERDICT_DELETING: _ClassVar[Verdict]

class ScaledBy(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SCALED_BY_UNSPECIFIED: _ClassVar[ScaledBy]
    SCALED_BY_TOPOLOGY: _ClassVar[ScaledBy]
    SCALED_BY_AUTOSCALER: _ClassVar[ScaledBy]
    SCALED_BY_OWNER: _ClassVar[ScaledBy]

class Polarity(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    POLARITY_UNSPECIFIED: _ClassVar[Polarity]
    POLARITY_POSITIVE: _ClassVar[Polarity]
    POLARITY_NEGATIVE: _ClassVar[Polarity]

class Role(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ROLE_UNSPECIFIED: _ClassVar[Role]
    ROLE_CLASS: _ClassVar[Role]
    ROLE_BOOTSTRAP: _ClassVar[Role]
    ROLE_INFRASTRUCTURE: _ClassVar[Role]
    ROLE_CONTROL_PLANE: _ClassVar[Role]

class Presence(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PRESENCE_UNSPECIFIED: _ClassVar[Presence]
    PRESENCE_FOUND: _ClassVar[Presence]
    PRESENCE_ABSENT: _ClassVar[Presence]
    PRESENCE_NOT_INSTALLED: _ClassVar[Presence]
    PRESENCE_FORBIDDEN: _ClassVar[Presence]
    PRESENCE_UNAVAILABLE: _ClassVar[Presence]
VERDICT_UNSPECIFIED: Verdict
VERDICT_WELL: Verdict
VERDICT_PROGRESSING: Verdict
VERDICT_DEGRADED: Verdict
VERDICT_FAILED: Verdict
VERDICT_PAUSED: Verdict
VERDICT_DELETING: Verdict
SCALED_BY_UNSPECIFIED: ScaledBy
SCALED_BY_TOPOLOGY: ScaledBy
SCALED_BY_AUTOSCALER: ScaledBy
SCALED_BY_OWNER: ScaledBy
POLARITY_UNSPECIFIED: Polarity
POLARITY_POSITIVE: Polarity
POLARITY_NEGATIVE: Polarity
ROLE_UNSPECIFIED: Role
ROLE_CLASS: Role
ROLE_BOOTSTRAP: Role
ROLE_INFRASTRUCTURE: Role
ROLE_CONTROL_PLANE: Role
PRESENCE_UNSPECIFIED: Presence
PRESENCE_FOUND: Presence
PRESENCE_ABSENT: Presence
PRESENCE_NOT_INSTALLED: Presence
PRESENCE_FORBIDDEN: Presence
PRESENCE_UNAVAILABLE: Presence

class ClusterStatus(_message.Message):
    __slots__ = ("namespace", "cluster", "verdict", "root_cause", "phase", "version", "control_plane", "workers", "create_time", "warnings", "objects", "cluster_class", "continues", "deleted")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    ROOT_CAUSE_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    CONTROL_PLANE_FIELD_NUMBER: _ClassVar[int]
    WORKERS_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    OBJECTS_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_CLASS_FIELD_NUMBER: _ClassVar[int]
    CONTINUES_FIELD_NUMBER: _ClassVar[int]
    DELETED_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    cluster: str
    verdict: Verdict
    root_cause: RootCause
    phase: str
    version: str
    control_plane: Replicas
    workers: Replicas
    create_time: _timestamp_pb2.Timestamp
    warnings: _containers.RepeatedScalarFieldContainer[str]
    objects: _containers.RepeatedCompositeFieldContainer[Object]
    cluster_class: Object
    continues: bool
    deleted: bool
    def __init__(self, namespace: _Optional[str] = ..., cluster: _Optional[str] = ..., verdict: _Optional[_Union[Verdict, str]] = ..., root_cause: _Optional[_Union[RootCause, _Mapping]] = ..., phase: _Optional[str] = ..., version: _Optional[str] = ..., control_plane: _Optional[_Union[Replicas, _Mapping]] = ..., workers: _Optional[_Union[Replicas, _Mapping]] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., warnings: _Optional[_Iterable[str]] = ..., objects: _Optional[_Iterable[_Union[Object, _Mapping]]] = ..., cluster_class: _Optional[_Union[Object, _Mapping]] = ..., continues: _Optional[bool] = ..., deleted: _Optional[bool] = ...) -> None: ...

class RootCause(_message.Message):
    __slots__ = ("kind", "name", "why", "path", "since", "next")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    WHY_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    SINCE_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    kind: str
    name: str
    why: str
    path: _containers.RepeatedCompositeFieldContainer[Name]
    since: _timestamp_pb2.Timestamp
    next: str
    def __init__(self, kind: _Optional[str] = ..., name: _Optional[str] = ..., why: _Optional[str] = ..., path: _Optional[_Iterable[_Union[Name, _Mapping]]] = ..., since: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., next: _Optional[str] = ...) -> None: ...

class TreeStatus(_message.Message):
    __slots__ = ("kind", "namespace", "name", "generation", "verdict", "root_cause", "deleted")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    ROOT_CAUSE_FIELD_NUMBER: _ClassVar[int]
    DELETED_FIELD_NUMBER: _ClassVar[int]
    kind: str
    namespace: str
    name: str
    generation: int
    verdict: Verdict
    root_cause: RootCause
    deleted: bool
    def __init__(self, kind: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., generation: _Optional[int] = ..., verdict: _Optional[_Union[Verdict, str]] = ..., root_cause: _Optional[_Union[RootCause, _Mapping]] = ..., deleted: _Optional[bool] = ...) -> None: ...

class Name(_message.Message):
    __slots__ = ("kind", "name")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    kind: str
    name: str
    def __init__(self, kind: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class Object(_message.Message):
    __slots__ = ("kind", "name", "namespace", "api_version", "owner", "parent", "verdict", "why", "phase", "paused", "deleting", "stale", "legacy", "initialized", "infrastructure_provisioned", "version", "current_version", "replicas", "legacy_replicas", "control_plane", "workers", "failure", "last_remediation", "deletion_timeout_seconds", "rollout_paused", "rollout", "remediation", "health_check", "scaling", "node", "certificates_expire_time", "create_time", "delete_time", "conditions", "legacy_conditions", "references", "malformed", "templates", "generation")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    API_VERSION_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    WHY_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    PAUSED_FIELD_NUMBER: _ClassVar[int]
    DELETING_FIELD_NUMBER: _ClassVar[int]
    STALE_FIELD_NUMBER: _ClassVar[int]
    LEGACY_FIELD_NUMBER: _ClassVar[int]
    INITIALIZED_FIELD_NUMBER: _ClassVar[int]
    INFRASTRUCTURE_PROVISIONED_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    CURRENT_VERSION_FIELD_NUMBER: _ClassVar[int]
    REPLICAS_FIELD_NUMBER: _ClassVar[int]
    LEGACY_REPLICAS_FIELD_NUMBER: _ClassVar[int]
    CONTROL_PLANE_FIELD_NUMBER: _ClassVar[int]
    WORKERS_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    LAST_REMEDIATION_FIELD_NUMBER: _ClassVar[int]
    DELETION_TIMEOUT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    ROLLOUT_PAUSED_FIELD_NUMBER: _ClassVar[int]
    ROLLOUT_FIELD_NUMBER: _ClassVar[int]
    REMEDIATION_FIELD_NUMBER: _ClassVar[int]
    HEALTH_CHECK_FIELD_NUMBER: _ClassVar[int]
    SCALING_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    CERTIFICATES_EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    DELETE_TIME_FIELD_NUMBER: _ClassVar[int]
    CONDITIONS_FIELD_NUMBER: _ClassVar[int]
    LEGACY_CONDITIONS_FIELD_NUMBER: _ClassVar[int]
    REFERENCES_FIELD_NUMBER: _ClassVar[int]
    MALFORMED_FIELD_NUMBER: _ClassVar[int]
    TEMPLATES_FIELD_NUMBER: _ClassVar[int]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    kind: str
    name: str
    namespace: str
    api_version: str
    owner: Name
    parent: Name
    verdict: Verdict
    why: str
    phase: str
    paused: bool
    deleting: bool
    stale: bool
    legacy: bool
    initialized: bool
    infrastructure_provisioned: bool
    version: str
    current_version: str
    replicas: Replicas
    legacy_replicas: LegacyReplicas
    control_plane: Replicas
    workers: Replicas
    failure: Failure
    last_remediation: LastRemediation
    deletion_timeout_seconds: DeletionTimeouts
    rollout_paused: bool
    rollout: Rollout
    remediation: Remediation
    health_check: HealthCheck
    scaling: Scaling
    node: str
    certificates_expire_time: _timestamp_pb2.Timestamp
    create_time: _timestamp_pb2.Timestamp
    delete_time: _timestamp_pb2.Timestamp
    conditions: _containers.RepeatedCompositeFieldContainer[Condition]
    legacy_conditions: _containers.RepeatedCompositeFieldContainer[Condition]
    references: _containers.RepeatedCompositeFieldContainer[Reference]
    malformed: _containers.RepeatedScalarFieldContainer[str]
    templates: _containers.RepeatedCompositeFieldContainer[Reference]
    generation: int
    def __init__(self, kind: _Optional[str] = ..., name: _Optional[str] = ..., namespace: _Optional[str] = ..., api_version: _Optional[str] = ..., owner: _Optional[_Union[Name, _Mapping]] = ..., parent: _Optional[_Union[Name, _Mapping]] = ..., verdict: _Optional[_Union[Verdict, str]] = ..., why: _Optional[str] = ..., phase: _Optional[str] = ..., paused: _Optional[bool] = ..., deleting: _Optional[bool] = ..., stale: _Optional[bool] = ..., legacy: _Optional[bool] = ..., initialized: _Optional[bool] = ..., infrastructure_provisioned: _Optional[bool] = ..., version: _Optional[str] = ..., current_version: _Optional[str] = ..., replicas: _Optional[_Union[Replicas, _Mapping]] = ..., legacy_replicas: _Optional[_Union[LegacyReplicas, _Mapping]] = ..., control_plane: _Optional[_Union[Replicas, _Mapping]] = ..., workers: _Optional[_Union[Replicas, _Mapping]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ..., last_remediation: _Optional[_Union[LastRemediation, _Mapping]] = ..., deletion_timeout_seconds: _Optional[_Union[DeletionTimeouts, _Mapping]] = ..., rollout_paused: _Optional[bool] = ..., rollout: _Optional[_Union[Rollout, _Mapping]] = ..., remediation: _Optional[_Union[Remediation, _Mapping]] = ..., health_check: _Optional[_Union[HealthCheck, _Mapping]] = ..., scaling: _Optional[_Union[Scaling, _Mapping]] = ..., node: _Optional[str] = ..., certificates_expire_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., delete_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., conditions: _Optional[_Iterable[_Union[Condition, _Mapping]]] = ..., legacy_conditions: _Optional[_Iterable[_Union[Condition, _Mapping]]] = ..., references: _Optional[_Iterable[_Union[Reference, _Mapping]]] = ..., malformed: _Optional[_Iterable[str]] = ..., templates: _Optional[_Iterable[_Union[Reference, _Mapping]]] = ..., generation: _Optional[int] = ...) -> None: ...

class Replicas(_message.Message):
    __slots__ = ("desired", "current", "ready", "available", "up_to_date")
    DESIRED_FIELD_NUMBER: _ClassVar[int]
    CURRENT_FIELD_NUMBER: _ClassVar[int]
    READY_FIELD_NUMBER: _ClassVar[int]
    AVAILABLE_FIELD_NUMBER: _ClassVar[int]
    UP_TO_DATE_FIELD_NUMBER: _ClassVar[int]
    desired: int
    current: int
    ready: int
    available: int
    up_to_date: int
    def __init__(self, desired: _Optional[int] = ..., current: _Optional[int] = ..., ready: _Optional[int] = ..., available: _Optional[int] = ..., up_to_date: _Optional[int] = ...) -> None: ...

class LegacyReplicas(_message.Message):
    __slots__ = ("ready", "available", "unavailable", "updated")
    READY_FIELD_NUMBER: _ClassVar[int]
    AVAILABLE_FIELD_NUMBER: _ClassVar[int]
    UNAVAILABLE_FIELD_NUMBER: _ClassVar[int]
    UPDATED_FIELD_NUMBER: _ClassVar[int]
    ready: int
    available: int
    unavailable: int
    updated: int
    def __init__(self, ready: _Optional[int] = ..., available: _Optional[int] = ..., unavailable: _Optional[int] = ..., updated: _Optional[int] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("reason", "message")
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    reason: str
    message: str
    def __init__(self, reason: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class LastRemediation(_message.Message):
    __slots__ = ("machine", "time", "retry_count")
    MACHINE_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    RETRY_COUNT_FIELD_NUMBER: _ClassVar[int]
    machine: str
    time: _timestamp_pb2.Timestamp
    retry_count: int
    def __init__(self, machine: _Optional[str] = ..., time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., retry_count: _Optional[int] = ...) -> None: ...

class DeletionTimeouts(_message.Message):
    __slots__ = ("node_drain", "node_volume_detach", "node_deletion")
    NODE_DRAIN_FIELD_NUMBER: _ClassVar[int]
    NODE_VOLUME_DETACH_FIELD_NUMBER: _ClassVar[int]
    NODE_DELETION_FIELD_NUMBER: _ClassVar[int]
    node_drain: int
    node_volume_detach: int
    node_deletion: int
    def __init__(self, node_drain: _Optional[int] = ..., node_volume_detach: _Optional[int] = ..., node_deletion: _Optional[int] = ...) -> None: ...

class Rollout(_message.Message):
    __slots__ = ("strategy", "max_surge", "max_unavailable", "after_time", "certificates_expiry_days", "deletion_order")
    STRATEGY_FIELD_NUMBER: _ClassVar[int]
    MAX_SURGE_FIELD_NUMBER: _ClassVar[int]
    MAX_UNAVAILABLE_FIELD_NUMBER: _ClassVar[int]
    AFTER_TIME_FIELD_NUMBER: _ClassVar[int]
    CERTIFICATES_EXPIRY_DAYS_FIELD_NUMBER: _ClassVar[int]
    DELETION_ORDER_FIELD_NUMBER: _ClassVar[int]
    strategy: str
    max_surge: str
    max_unavailable: str
    after_time: _timestamp_pb2.Timestamp
    certificates_expiry_days: int
    deletion_order: str
    def __init__(self, strategy: _Optional[str] = ..., max_surge: _Optional[str] = ..., max_unavailable: _Optional[str] = ..., after_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., certificates_expiry_days: _Optional[int] = ..., deletion_order: _Optional[str] = ...) -> None: ...

class Remediation(_message.Message):
    __slots__ = ("max_retry", "retry_period_seconds", "min_healthy_period_seconds", "max_in_flight", "max_unhealthy", "unhealthy_range", "node_startup_timeout_seconds")
    MAX_RETRY_FIELD_NUMBER: _ClassVar[int]
    RETRY_PERIOD_SECONDS_FIELD_NUMBER: _ClassVar[int]
    MIN_HEALTHY_PERIOD_SECONDS_FIELD_NUMBER: _ClassVar[int]
    MAX_IN_FLIGHT_FIELD_NUMBER: _ClassVar[int]
    MAX_UNHEALTHY_FIELD_NUMBER: _ClassVar[int]
    UNHEALTHY_RANGE_FIELD_NUMBER: _ClassVar[int]
    NODE_STARTUP_TIMEOUT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    max_retry: int
    retry_period_seconds: int
    min_healthy_period_seconds: int
    max_in_flight: str
    max_unhealthy: str
    unhealthy_range: str
    node_startup_timeout_seconds: int
    def __init__(self, max_retry: _Optional[int] = ..., retry_period_seconds: _Optional[int] = ..., min_healthy_period_seconds: _Optional[int] = ..., max_in_flight: _Optional[str] = ..., max_unhealthy: _Optional[str] = ..., unhealthy_range: _Optional[str] = ..., node_startup_timeout_seconds: _Optional[int] = ...) -> None: ...

class HealthCheck(_message.Message):
    __slots__ = ("expected_machines", "current_healthy", "remediations_allowed")
    EXPECTED_MACHINES_FIELD_NUMBER: _ClassVar[int]
    CURRENT_HEALTHY_FIELD_NUMBER: _ClassVar[int]
    REMEDIATIONS_ALLOWED_FIELD_NUMBER: _ClassVar[int]
    expected_machines: int
    current_healthy: int
    remediations_allowed: int
    def __init__(self, expected_machines: _Optional[int] = ..., current_healthy: _Optional[int] = ..., remediations_allowed: _Optional[int] = ...) -> None: ...

class Scaling(_message.Message):
    __slots__ = ("allowed", "scaled_by", "min", "max", "odd_only")
    ALLOWED_FIELD_NUMBER: _ClassVar[int]
    SCALED_BY_FIELD_NUMBER: _ClassVar[int]
    MIN_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    ODD_ONLY_FIELD_NUMBER: _ClassVar[int]
    allowed: bool
    scaled_by: ScaledBy
    min: int
    max: int
    odd_only: bool
    def __init__(self, allowed: _Optional[bool] = ..., scaled_by: _Optional[_Union[ScaledBy, str]] = ..., min: _Optional[int] = ..., max: _Optional[int] = ..., odd_only: _Optional[bool] = ...) -> None: ...

class Condition(_message.Message):
    __slots__ = ("type", "status", "reason", "message", "polarity", "severity", "last_transition_time", "observed_generation")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    POLARITY_FIELD_NUMBER: _ClassVar[int]
    SEVERITY_FIELD_NUMBER: _ClassVar[int]
    LAST_TRANSITION_TIME_FIELD_NUMBER: _ClassVar[int]
    OBSERVED_GENERATION_FIELD_NUMBER: _ClassVar[int]
    type: str
    status: str
    reason: str
    message: str
    polarity: Polarity
    severity: str
    last_transition_time: _timestamp_pb2.Timestamp
    observed_generation: int
    def __init__(self, type: _Optional[str] = ..., status: _Optional[str] = ..., reason: _Optional[str] = ..., message: _Optional[str] = ..., polarity: _Optional[_Union[Polarity, str]] = ..., severity: _Optional[str] = ..., last_transition_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., observed_generation: _Optional[int] = ...) -> None: ...

class Reference(_message.Message):
    __slots__ = ("role", "group", "kind", "namespace", "name", "presence")
    ROLE_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PRESENCE_FIELD_NUMBER: _ClassVar[int]
    role: Role
    group: str
    kind: str
    namespace: str
    name: str
    presence: Presence
    def __init__(self, role: _Optional[_Union[Role, str]] = ..., group: _Optional[str] = ..., kind: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., presence: _Optional[_Union[Presence, str]] = ...) -> None: ...
