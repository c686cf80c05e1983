from capstan.apply.v1 import apply_pb2 as _apply_pb2
from capstan.apply.v1 import fleet_pb2 as _fleet_pb2
from capstan.common.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RunProjectRequest(_message.Message):
    __slots__ = ("sets", "file", "only", "parallel", "plan", "apply", "status")
    SETS_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    ONLY_FIELD_NUMBER: _ClassVar[int]
    PARALLEL_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    APPLY_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    sets: _containers.RepeatedCompositeFieldContainer[ProjectSet]
    file: ProjectFile
    only: _containers.RepeatedScalarFieldContainer[str]
    parallel: int
    plan: ProjectPlan
    apply: ProjectApply
    status: ProjectStatus
    def __init__(self, sets: _Optional[_Iterable[_Union[ProjectSet, _Mapping]]] = ..., file: _Optional[_Union[ProjectFile, _Mapping]] = ..., only: _Optional[_Iterable[str]] = ..., parallel: _Optional[int] = ..., plan: _Optional[_Union[ProjectPlan, _Mapping]] = ..., apply: _Optional[_Union[ProjectApply, _Mapping]] = ..., status: _Optional[_Union[ProjectStatus, _Mapping]] = ...) -> None: ...

class ProjectSet(_message.Message):
    __slots__ = ("name", "apply", "depends_on", "context", "fleet", "suspend", "needs_approval", "origin")
    NAME_FIELD_NUMBER: _ClassVar[int]
    APPLY_FIELD_NUMBER: _ClassVar[int]
    DEPENDS_ON_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    FLEET_FIELD_NUMBER: _ClassVar[int]
    SUSPEND_FIELD_NUMBER: _ClassVar[int]
    NEEDS_APPROVAL_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    name: str
    apply: _apply_pb2.ApplyRequest
    depends_on: _containers.RepeatedScalarFieldContainer[str]
    context: str
    fleet: _fleet_pb2.Fleet
    suspend: bool
    needs_approval: bool
    origin: _common_pb2.Location
    def __init__(self, name: _Optional[str] = ..., apply: _Optional[_Union[_apply_pb2.ApplyRequest, _Mapping]] = ..., depends_on: _Optional[_Iterable[str]] = ..., context: _Optional[str] = ..., fleet: _Optional[_Union[_fleet_pb2.Fleet, _Mapping]] = ..., suspend: _Optional[bool] = ..., needs_approval: _Optional[bool] = ..., origin: _Optional[_Union[_common_pb2.Location, _Mapping]] = ...) -> None: ...

class ProjectFile(_message.Message):
    __slots__ = ("path", "text")
    PATH_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    path: str
    text: str
    def __init__(self, path: _Optional[str] = ..., text: _Optional[str] = ...) -> None: ...

class ProjectPlan(_message.Message):
    __slots__ = ("read_only", "save", "markdown")
    READ_ONLY_FIELD_NUMBER: _ClassVar[int]
    SAVE_FIELD_NUMBER: _ClassVar[int]
    MARKDOWN_FIELD_NUMBER: _ClassVar[int]
    read_only: bool
    save: bool
    markdown: bool
    def __init__(self, read_only: _Optional[bool] = ..., save: _Optional[bool] = ..., markdown: _Optional[bool] = ...) -> None: ...

class ProjectApply(_message.Message):
    __slots__ = ("plan",)
    PLAN_FIELD_NUMBER: _ClassVar[int]
    plan: str
    def __init__(self, plan: _Optional[str] = ...) -> None: ...

class ProjectStatus(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class RunProjectResponse(_message.Message):
    __slots__ = ("name", "news", "result", "saved_plan", "markdown", "summary", "faults")
    NAME_FIELD_NUMBER: _ClassVar[int]
    NEWS_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    SAVED_PLAN_FIELD_NUMBER: _ClassVar[int]
    MARKDOWN_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    name: str
    news: _apply_pb2.RolloutResponse
    result: SetResult
    saved_plan: str
    markdown: str
    summary: ProjectSummary
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, name: _Optional[str] = ..., news: _Optional[_Union[_apply_pb2.RolloutResponse, _Mapping]] = ..., result: _Optional[_Union[SetResult, _Mapping]] = ..., saved_plan: _Optional[str] = ..., markdown: _Optional[str] = ..., summary: _Optional[_Union[ProjectSummary, _Mapping]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...

class SetResult(_message.Message):
    __slots__ = ("end", "set", "context", "server", "has_changes")
    END_FIELD_NUMBER: _ClassVar[int]
    SET_FIELD_NUMBER: _ClassVar[int]
    CONTEXT_FIELD_NUMBER: _ClassVar[int]
    SERVER_FIELD_NUMBER: _ClassVar[int]
    HAS_CHANGES_FIELD_NUMBER: _ClassVar[int]
    end: _fleet_pb2.ClusterResult
    set: str
    context: str
    server: str
    has_changes: bool
    def __init__(self, end: _Optional[_Union[_fleet_pb2.ClusterResult, _Mapping]] = ..., set: _Optional[str] = ..., context: _Optional[str] = ..., server: _Optional[str] = ..., has_changes: _Optional[bool] = ...) -> None: ...

class ProjectSummary(_message.Message):
    __slots__ = ("done", "failed", "skipped", "suspended", "with_changes", "skipped_clusters")
    DONE_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    SUSPENDED_FIELD_NUMBER: _ClassVar[int]
    WITH_CHANGES_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_CLUSTERS_FIELD_NUMBER: _ClassVar[int]
    done: int
    failed: int
    skipped: int
    suspended: int
    with_changes: int
    skipped_clusters: int
    def __init__(self, done: _Optional[int] = ..., failed: _Optional[int] = ..., skipped: _Optional[int] = ..., suspended: _Optional[int] = ..., with_changes: _Optional[int] = ..., skipped_clusters: _Optional[int] = ...) -> None: ...
