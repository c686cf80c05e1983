from capstan.common.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Action(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ACTION_UNSPECIFIED: _ClassVar[Action]
    ACTION_CREATE: _ClassVar[Action]
    ACTION_UPDATE: _ClassVar[Action]
    ACTION_RECREATE: _ClassVar[Action]
    ACTION_DELETE: _ClassVar[Action]
    ACTION_KEEP: _ClassVar[Action]
    ACTION_HOLD: _ClassVar[Action]
    ACTION_UNCHANGED: _ClassVar[Action]

class Check(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CHECK_UNSPECIFIED: _ClassVar[Check]
    CHECK_RECEIPT: _ClassVar[Check]
    CHECK_DRY_RUN: _ClassVar[Check]
    CHECK_SCHEMA: _ClassVar[Check]
    CHECK_NONE: _ClassVar[Check]

class HookPhase(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    HOOK_PHASE_UNSPECIFIED: _ClassVar[HookPhase]
    HOOK_PHASE_BEFORE: _ClassVar[HookPhase]
    HOOK_PHASE_DURING: _ClassVar[HookPhase]
    HOOK_PHASE_AFTER: _ClassVar[HookPhase]
    HOOK_PHASE_ON_FAILURE: _ClassVar[HookPhase]
    HOOK_PHASE_BEFORE_DESTROY: _ClassVar[HookPhase]
    HOOK_PHASE_AFTER_DESTROY: _ClassVar[HookPhase]
ACTION_UNSPECIFIED: Action
ACTION_CREATE: Action
ACTION_UPDATE: Action
ACTION_RECREATE: Action
ACTION_DELETE: Action
ACTION_KEEP: Action
ACTION_HOLD: Action
ACTION_UNCHANGED: Action
CHECK_UNSPECIFIED: Check
CHECK_RECEIPT: Check
CHECK_DRY_RUN: Check
CHECK_SCHEMA: Check
CHECK_NONE: Check
HOOK_PHASE_UNSPECIFIED: HookPhase
HOOK_PHASE_BEFORE: HookPhase
HOOK_PHASE_DURING: HookPhase
HOOK_PHASE_AFTER: HookPhase
HOOK_PHASE_ON_FAILURE: HookPhase
HOOK_PHASE_BEFORE_DESTROY: HookPhase
HOOK_PHASE_AFTER_DESTROY: HookPhase

class FieldChange(_message.Message):
    __slots__ = ("path", "before", "after", "masked")
    PATH_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    MASKED_FIELD_NUMBER: _ClassVar[int]
    path: str
    before: str
    after: str
    masked: bool
    def __init__(self, path: _Optional[str] = ..., before: _Optional[str] = ..., after: _Optional[str] = ..., masked: _Optional[bool] = ...) -> None: ...

class Conflict(_message.Message):
    __slots__ = ("path", "manager", "drift")
    PATH_FIELD_NUMBER: _ClassVar[int]
    MANAGER_FIELD_NUMBER: _ClassVar[int]
    DRIFT_FIELD_NUMBER: _ClassVar[int]
    path: str
    manager: str
    drift: bool
    def __init__(self, path: _Optional[str] = ..., manager: _Optional[str] = ..., drift: _Optional[bool] = ...) -> None: ...

class LostField(_message.Message):
    __slots__ = ("object", "path")
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    object: _common_pb2.ObjectRef
    path: str
    def __init__(self, object: _Optional[_Union[_common_pb2.ObjectRef, _Mapping]] = ..., path: _Optional[str] = ...) -> None: ...

class Change(_message.Message):
    __slots__ = ("object", "action", "reason", "origin", "fields", "diff", "warnings", "conflicts", "notes", "restarts_pods", "predecessor", "generated_name", "check", "takes_with_it", "hook", "deleted_first", "lost_fields", "machines")
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    DIFF_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    CONFLICTS_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    RESTARTS_PODS_FIELD_NUMBER: _ClassVar[int]
    PREDECESSOR_FIELD_NUMBER: _ClassVar[int]
    GENERATED_NAME_FIELD_NUMBER: _ClassVar[int]
    CHECK_FIELD_NUMBER: _ClassVar[int]
    TAKES_WITH_IT_FIELD_NUMBER: _ClassVar[int]
    HOOK_FIELD_NUMBER: _ClassVar[int]
    DELETED_FIRST_FIELD_NUMBER: _ClassVar[int]
    LOST_FIELDS_FIELD_NUMBER: _ClassVar[int]
    MACHINES_FIELD_NUMBER: _ClassVar[int]
    object: _common_pb2.ObjectRef
    action: Action
    reason: str
    origin: _common_pb2.Location
    fields: _containers.RepeatedCompositeFieldContainer[FieldChange]
    diff: str
    warnings: _containers.RepeatedScalarFieldContainer[str]
    conflicts: _containers.RepeatedCompositeFieldContainer[Conflict]
    notes: _containers.RepeatedScalarFieldContainer[str]
    restarts_pods: bool
    predecessor: str
    generated_name: str
    check: Check
    takes_with_it: _containers.RepeatedCompositeFieldContainer[_common_pb2.ObjectRef]
    hook: HookPhase
    deleted_first: bool
    lost_fields: _containers.RepeatedCompositeFieldContainer[LostField]
    machines: _containers.RepeatedCompositeFieldContainer[MachineEffect]
    def __init__(self, object: _Optional[_Union[_common_pb2.ObjectRef, _Mapping]] = ..., action: _Optional[_Union[Action, str]] = ..., reason: _Optional[str] = ..., origin: _Optional[_Union[_common_pb2.Location, _Mapping]] = ..., fields: _Optional[_Iterable[_Union[FieldChange, _Mapping]]] = ..., diff: _Optional[str] = ..., warnings: _Optional[_Iterable[str]] = ..., conflicts: _Optional[_Iterable[_Union[Conflict, _Mapping]]] = ..., notes: _Optional[_Iterable[str]] = ..., restarts_pods: _Optional[bool] = ..., predecessor: _Optional[str] = ..., generated_name: _Optional[str] = ..., check: _Optional[_Union[Check, str]] = ..., takes_with_it: _Optional[_Iterable[_Union[_common_pb2.ObjectRef, _Mapping]]] = ..., hook: _Optional[_Union[HookPhase, str]] = ..., deleted_first: _Optional[bool] = ..., lost_fields: _Optional[_Iterable[_Union[LostField, _Mapping]]] = ..., machines: _Optional[_Iterable[_Union[MachineEffect, _Mapping]]] = ...) -> None: ...

class MachineEffect(_message.Message):
    __slots__ = ("kind", "namespace", "name", "cluster", "replaced", "perhaps_replaced", "replicas_before", "replicas_after", "reasons", "hold")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    REPLACED_FIELD_NUMBER: _ClassVar[int]
    PERHAPS_REPLACED_FIELD_NUMBER: _ClassVar[int]
    REPLICAS_BEFORE_FIELD_NUMBER: _ClassVar[int]
    REPLICAS_AFTER_FIELD_NUMBER: _ClassVar[int]
    REASONS_FIELD_NUMBER: _ClassVar[int]
    HOLD_FIELD_NUMBER: _ClassVar[int]
    kind: str
    namespace: str
    name: str
    cluster: str
    replaced: Machines
    perhaps_replaced: Machines
    replicas_before: int
    replicas_after: int
    reasons: _containers.RepeatedScalarFieldContainer[str]
    hold: str
    def __init__(self, kind: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., cluster: _Optional[str] = ..., replaced: _Optional[_Union[Machines, _Mapping]] = ..., perhaps_replaced: _Optional[_Union[Machines, _Mapping]] = ..., replicas_before: _Optional[int] = ..., replicas_after: _Optional[int] = ..., reasons: _Optional[_Iterable[str]] = ..., hold: _Optional[str] = ...) -> None: ...

class Machines(_message.Message):
    __slots__ = ("count", "names")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    count: int
    names: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, count: _Optional[int] = ..., names: _Optional[_Iterable[str]] = ...) -> None: ...

class Summary(_message.Message):
    __slots__ = ("set", "create", "update", "recreate", "delete", "keep", "hold", "unchanged", "unconfirmed", "has_changes", "notes", "context", "server")
    SET_FIELD_NUMBER: _ClassVar[int]
    CREATE_FIELD_NUMBER: _ClassVar[int]
    UPDATE_FIELD_NUMBER: _ClassVar[int]
    RECREATE_FIELD_NUMBER: _ClassVar[int]
    DELETE_FIELD_NUMBER: _ClassVar[int]
    KEEP_FIELD_NUMBER: _ClassVar[int]
    HOLD_FIELD_NUMBER: _ClassVar[int]
    UNCHANGED_FIELD_NUMBER: _ClassVar[int]
    UNCONFIRMED_FIELD_NUMBER: _ClassVar[int]
    HAS_CHANGES_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    SERVER_FIELD_NUMBER: _ClassVar[int]
    set: str
    create: int
    update: int
    recreate: int
    delete: int
    keep: int
    hold: int
    unchanged: int
    unconfirmed: int
    has_changes: bool
    notes: _containers.RepeatedScalarFieldContainer[str]
    context: str
    server: str
    def __init__(self, set: _Optional[str] = ..., create: _Optional[int] = ..., update: _Optional[int] = ..., recreate: _Optional[int] = ..., delete: _Optional[int] = ..., keep: _Optional[int] = ..., hold: _Optional[int] = ..., unchanged: _Optional[int] = ..., unconfirmed: _Optional[int] = ..., has_changes: _Optional[bool] = ..., notes: _Optional[_Iterable[str]] = ..., context: _Optional[str] = ..., server: _Optional[str] = ...) -> None: ...

class Retry(_message.Message):
    __slots__ = ("object", "message")
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    object: _common_pb2.ObjectRef
    message: str
    def __init__(self, object: _Optional[_Union[_common_pb2.ObjectRef, _Mapping]] = ..., message: _Optional[str] = ...) -> None: ...
