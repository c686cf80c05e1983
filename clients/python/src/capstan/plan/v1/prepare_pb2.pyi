from capstan.build.v1 import build_pb2 as _build_pb2
from capstan.common.v1 import common_pb2 as _common_pb2
from capstan.plan.v1 import change_pb2 as _change_pb2
from capstan.plan.v1 import options_pb2 as _options_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Route(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ROUTE_UNSPECIFIED: _ClassVar[Route]
    ROUTE_PRUNE: _ClassVar[Route]
    ROUTE_RECREATE: _ClassVar[Route]
    ROUTE_RERUN: _ClassVar[Route]
    ROUTE_CLEAN_UP: _ClassVar[Route]
    ROUTE_UPDATE: _ClassVar[Route]

class Sequel(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SEQUEL_UNSPECIFIED: _ClassVar[Sequel]
    SEQUEL_RESUME: _ClassVar[Sequel]
    SEQUEL_ACCEPT: _ClassVar[Sequel]
    SEQUEL_AWAIT: _ClassVar[Sequel]
    SEQUEL_STOP: _ClassVar[Sequel]
ROUTE_UNSPECIFIED: Route
ROUTE_PRUNE: Route
ROUTE_RECREATE: Route
ROUTE_RERUN: Route
ROUTE_CLEAN_UP: Route
ROUTE_UPDATE: Route
SEQUEL_UNSPECIFIED: Sequel
SEQUEL_RESUME: Sequel
SEQUEL_ACCEPT: Sequel
SEQUEL_AWAIT: Sequel
SEQUEL_STOP: Sequel

class Removal(_message.Message):
    __slots__ = ("object", "uid", "route", "foreseen", "after", "made_by_apply")
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    ROUTE_FIELD_NUMBER: _ClassVar[int]
    FORESEEN_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    MADE_BY_APPLY_FIELD_NUMBER: _ClassVar[int]
    object: _common_pb2.ObjectRef
    uid: str
    route: Route
    foreseen: _containers.RepeatedScalarFieldContainer[str]
    after: str
    made_by_apply: bool
    def __init__(self, object: _Optional[_Union[_common_pb2.ObjectRef, _Mapping]] = ..., uid: _Optional[str] = ..., route: _Optional[_Union[Route, str]] = ..., foreseen: _Optional[_Iterable[str]] = ..., after: _Optional[str] = ..., made_by_apply: _Optional[bool] = ...) -> None: ...

class Job(_message.Message):
    __slots__ = ("set", "options", "destroy", "approved_plan", "only", "brief", "rechecks", "waits", "rollback_on_failure", "restoration")
    SET_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    DESTROY_FIELD_NUMBER: _ClassVar[int]
    APPROVED_PLAN_FIELD_NUMBER: _ClassVar[int]
    ONLY_FIELD_NUMBER: _ClassVar[int]
    BRIEF_FIELD_NUMBER: _ClassVar[int]
    RECHECKS_FIELD_NUMBER: _ClassVar[int]
    WAITS_FIELD_NUMBER: _ClassVar[int]
    ROLLBACK_ON_FAILURE_FIELD_NUMBER: _ClassVar[int]
    RESTORATION_FIELD_NUMBER: _ClassVar[int]
    set: str
    options: _options_pb2.Options
    destroy: bool
    approved_plan: str
    only: _containers.RepeatedCompositeFieldContainer[_common_pb2.ObjectRef]
    brief: bool
    rechecks: _containers.RepeatedCompositeFieldContainer[Removal]
    waits: bool
    rollback_on_failure: bool
    restoration: Restoration
    def __init__(self, set: _Optional[str] = ..., options: _Optional[_Union[_options_pb2.Options, _Mapping]] = ..., destroy: _Optional[bool] = ..., approved_plan: _Optional[str] = ..., only: _Optional[_Iterable[_Union[_common_pb2.ObjectRef, _Mapping]]] = ..., brief: _Optional[bool] = ..., rechecks: _Optional[_Iterable[_Union[Removal, _Mapping]]] = ..., waits: _Optional[bool] = ..., rollback_on_failure: _Optional[bool] = ..., restoration: _Optional[_Union[Restoration, _Mapping]] = ...) -> None: ...

class Restoration(_message.Message):
    __slots__ = ("left_alone",)
    LEFT_ALONE_FIELD_NUMBER: _ClassVar[int]
    left_alone: _containers.RepeatedCompositeFieldContainer[_common_pb2.ObjectRef]
    def __init__(self, left_alone: _Optional[_Iterable[_Union[_common_pb2.ObjectRef, _Mapping]]] = ...) -> None: ...

class PrepareRequest(_message.Message):
    __slots__ = ("job", "manifests", "complete")
    JOB_FIELD_NUMBER: _ClassVar[int]
    MANIFESTS_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    job: Job
    manifests: _containers.RepeatedCompositeFieldContainer[_build_pb2.Manifest]
    complete: bool
    def __init__(self, job: _Optional[_Union[Job, _Mapping]] = ..., manifests: _Optional[_Iterable[_Union[_build_pb2.Manifest, _Mapping]]] = ..., complete: _Optional[bool] = ...) -> None: ...

class Instruction(_message.Message):
    __slots__ = ("plural", "mode", "uid", "resource_version", "fingerprint", "ignored", "take_over", "claimed", "with_status", "emptied", "owners")
    PLURAL_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    RESOURCE_VERSION_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    IGNORED_FIELD_NUMBER: _ClassVar[int]
    TAKE_OVER_FIELD_NUMBER: _ClassVar[int]
    CLAIMED_FIELD_NUMBER: _ClassVar[int]
    WITH_STATUS_FIELD_NUMBER: _ClassVar[int]
    EMPTIED_FIELD_NUMBER: _ClassVar[int]
    OWNERS_FIELD_NUMBER: _ClassVar[int]
    plural: str
    mode: _options_pb2.Mode
    uid: str
    resource_version: str
    fingerprint: str
    ignored: _containers.RepeatedScalarFieldContainer[str]
    take_over: _containers.RepeatedScalarFieldContainer[str]
    claimed: _containers.RepeatedScalarFieldContainer[str]
    with_status: bool
    emptied: _containers.RepeatedScalarFieldContainer[str]
    owners: str
    def __init__(self, plural: _Optional[str] = ..., mode: _Optional[_Union[_options_pb2.Mode, str]] = ..., uid: _Optional[str] = ..., resource_version: _Optional[str] = ..., fingerprint: _Optional[str] = ..., ignored: _Optional[_Iterable[str]] = ..., take_over: _Optional[_Iterable[str]] = ..., claimed: _Optional[_Iterable[str]] = ..., with_status: _Optional[bool] = ..., emptied: _Optional[_Iterable[str]] = ..., owners: _Optional[str] = ...) -> None: ...

class Step(_message.Message):
    __slots__ = ("change", "manifest", "instruction", "member", "receipt", "live", "pending", "removal", "clean_up", "gone", "hook_key", "earlier_run", "shared", "expiry")
    CHANGE_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_FIELD_NUMBER: _ClassVar[int]
    INSTRUCTION_FIELD_NUMBER: _ClassVar[int]
    MEMBER_FIELD_NUMBER: _ClassVar[int]
    RECEIPT_FIELD_NUMBER: _ClassVar[int]
    LIVE_FIELD_NUMBER: _ClassVar[int]
    PENDING_FIELD_NUMBER: _ClassVar[int]
    REMOVAL_FIELD_NUMBER: _ClassVar[int]
    CLEAN_UP_FIELD_NUMBER: _ClassVar[int]
    GONE_FIELD_NUMBER: _ClassVar[int]
    HOOK_KEY_FIELD_NUMBER: _ClassVar[int]
    EARLIER_RUN_FIELD_NUMBER: _ClassVar[int]
    SHARED_FIELD_NUMBER: _ClassVar[int]
    EXPIRY_FIELD_NUMBER: _ClassVar[int]
    change: _change_pb2.Change
    manifest: int
    instruction: Instruction
    member: bool
    receipt: str
    live: str
    pending: str
    removal: Removal
    clean_up: Removal
    gone: bool
    hook_key: str
    earlier_run: EarlierRun
    shared: bool
    expiry: Expiry
    def __init__(self, change: _Optional[_Union[_change_pb2.Change, _Mapping]] = ..., manifest: _Optional[int] = ..., instruction: _Optional[_Union[Instruction, _Mapping]] = ..., member: _Optional[bool] = ..., receipt: _Optional[str] = ..., live: _Optional[str] = ..., pending: _Optional[str] = ..., removal: _Optional[_Union[Removal, _Mapping]] = ..., clean_up: _Optional[_Union[Removal, _Mapping]] = ..., gone: _Optional[bool] = ..., hook_key: _Optional[str] = ..., earlier_run: _Optional[_Union[EarlierRun, _Mapping]] = ..., shared: _Optional[bool] = ..., expiry: _Optional[_Union[Expiry, _Mapping]] = ...) -> None: ...

class EarlierRun(_message.Message):
    __slots__ = ("name", "instruction", "sequel")
    NAME_FIELD_NUMBER: _ClassVar[int]
    INSTRUCTION_FIELD_NUMBER: _ClassVar[int]
    SEQUEL_FIELD_NUMBER: _ClassVar[int]
    name: str
    instruction: Instruction
    sequel: Sequel
    def __init__(self, name: _Optional[str] = ..., instruction: _Optional[_Union[Instruction, _Mapping]] = ..., sequel: _Optional[_Union[Sequel, str]] = ...) -> None: ...

class Expiry(_message.Message):
    __slots__ = ("manifest", "seconds", "expired")
    MANIFEST_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    EXPIRED_FIELD_NUMBER: _ClassVar[int]
    manifest: str
    seconds: int
    expired: bool
    def __init__(self, manifest: _Optional[str] = ..., seconds: _Optional[int] = ..., expired: _Optional[bool] = ...) -> None: ...

class Basis(_message.Message):
    __slots__ = ("inventory_version", "source_digest", "new_namespaces")
    INVENTORY_VERSION_FIELD_NUMBER: _ClassVar[int]
    SOURCE_DIGEST_FIELD_NUMBER: _ClassVar[int]
    NEW_NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    inventory_version: str
    source_digest: str
    new_namespaces: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, inventory_version: _Optional[str] = ..., source_digest: _Optional[str] = ..., new_namespaces: _Optional[_Iterable[str]] = ...) -> None: ...

class PrepareResponse(_message.Message):
    __slots__ = ("steps", "summary", "basis", "faults", "objections", "retries")
    STEPS_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    BASIS_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    OBJECTIONS_FIELD_NUMBER: _ClassVar[int]
    RETRIES_FIELD_NUMBER: _ClassVar[int]
    steps: _containers.RepeatedCompositeFieldContainer[Step]
    summary: _change_pb2.Summary
    basis: Basis
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    objections: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    retries: _containers.RepeatedCompositeFieldContainer[_change_pb2.Retry]
    def __init__(self, steps: _Optional[_Iterable[_Union[Step, _Mapping]]] = ..., summary: _Optional[_Union[_change_pb2.Summary, _Mapping]] = ..., basis: _Optional[_Union[Basis, _Mapping]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ..., objections: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ..., retries: _Optional[_Iterable[_Union[_change_pb2.Retry, _Mapping]]] = ...) -> None: ...
