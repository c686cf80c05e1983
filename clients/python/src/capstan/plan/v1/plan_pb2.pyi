from capstan.build.v1 import build_pb2 as _build_pb2
from capstan.build.v1 import chart_pb2 as _chart_pb2
from capstan.common.v1 import common_pb2 as _common_pb2
from capstan.plan.v1 import change_pb2 as _change_pb2
from capstan.plan.v1 import options_pb2 as _options_pb2
from capstan.plan.v1 import prepare_pb2 as _prepare_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PlanRequest(_message.Message):
    __slots__ = ("source", "set", "options", "read_only", "save", "markdown", "destroy", "roles", "rollback_on_failure", "restoration", "expected", "provisions", "approved_plan", "brief")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SET_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    READ_ONLY_FIELD_NUMBER: _ClassVar[int]
    SAVE_FIELD_NUMBER: _ClassVar[int]
    MARKDOWN_FIELD_NUMBER: _ClassVar[int]
    DESTROY_FIELD_NUMBER: _ClassVar[int]
    ROLES_FIELD_NUMBER: _ClassVar[int]
    ROLLBACK_ON_FAILURE_FIELD_NUMBER: _ClassVar[int]
    RESTORATION_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_FIELD_NUMBER: _ClassVar[int]
    PROVISIONS_FIELD_NUMBER: _ClassVar[int]
    APPROVED_PLAN_FIELD_NUMBER: _ClassVar[int]
    BRIEF_FIELD_NUMBER: _ClassVar[int]
    source: _build_pb2.Source
    set: str
    options: _options_pb2.Options
    read_only: bool
    save: bool
    markdown: bool
    destroy: bool
    roles: bool
    rollback_on_failure: bool
    restoration: _prepare_pb2.Restoration
    expected: _containers.RepeatedCompositeFieldContainer[_chart_pb2.Provision]
    provisions: bool
    approved_plan: str
    brief: bool
    def __init__(self, source: _Optional[_Union[_build_pb2.Source, _Mapping]] = ..., set: _Optional[str] = ..., options: _Optional[_Union[_options_pb2.Options, _Mapping]] = ..., read_only: _Optional[bool] = ..., save: _Optional[bool] = ..., markdown: _Optional[bool] = ..., destroy: _Optional[bool] = ..., roles: _Optional[bool] = ..., rollback_on_failure: _Optional[bool] = ..., restoration: _Optional[_Union[_prepare_pb2.Restoration, _Mapping]] = ..., expected: _Optional[_Iterable[_Union[_chart_pb2.Provision, _Mapping]]] = ..., provisions: _Optional[bool] = ..., approved_plan: _Optional[str] = ..., brief: _Optional[bool] = ...) -> None: ...

class PlanResponse(_message.Message):
    __slots__ = ("changes", "summary", "saved_plan", "markdown", "faults", "roles", "provisions", "settled", "retries")
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    SAVED_PLAN_FIELD_NUMBER: _ClassVar[int]
    MARKDOWN_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    ROLES_FIELD_NUMBER: _ClassVar[int]
    PROVISIONS_FIELD_NUMBER: _ClassVar[int]
    SETTLED_FIELD_NUMBER: _ClassVar[int]
    RETRIES_FIELD_NUMBER: _ClassVar[int]
    changes: _containers.RepeatedCompositeFieldContainer[_change_pb2.Change]
    summary: _change_pb2.Summary
    saved_plan: str
    markdown: str
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    roles: str
    provisions: _containers.RepeatedCompositeFieldContainer[_chart_pb2.Provision]
    settled: bool
    retries: _containers.RepeatedCompositeFieldContainer[_change_pb2.Retry]
    def __init__(self, changes: _Optional[_Iterable[_Union[_change_pb2.Change, _Mapping]]] = ..., summary: _Optional[_Union[_change_pb2.Summary, _Mapping]] = ..., saved_plan: _Optional[str] = ..., markdown: _Optional[str] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ..., roles: _Optional[str] = ..., provisions: _Optional[_Iterable[_Union[_chart_pb2.Provision, _Mapping]]] = ..., settled: _Optional[bool] = ..., retries: _Optional[_Iterable[_Union[_change_pb2.Retry, _Mapping]]] = ...) -> None: ...

class GetRequest(_message.Message):
    __slots__ = ("source", "namespace", "selector", "watch", "set")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    SELECTOR_FIELD_NUMBER: _ClassVar[int]
    WATCH_FIELD_NUMBER: _ClassVar[int]
    SET_FIELD_NUMBER: _ClassVar[int]
    source: _build_pb2.Source
    namespace: str
    selector: str
    watch: bool
    set: str
    def __init__(self, source: _Optional[_Union[_build_pb2.Source, _Mapping]] = ..., namespace: _Optional[str] = ..., selector: _Optional[str] = ..., watch: _Optional[bool] = ..., set: _Optional[str] = ...) -> None: ...

class LiveObject(_message.Message):
    __slots__ = ("object", "exists", "text")
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    EXISTS_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    object: _common_pb2.ObjectRef
    exists: bool
    text: str
    def __init__(self, object: _Optional[_Union[_common_pb2.ObjectRef, _Mapping]] = ..., exists: _Optional[bool] = ..., text: _Optional[str] = ...) -> None: ...

class GetResponse(_message.Message):
    __slots__ = ("objects", "faults")
    OBJECTS_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    objects: _containers.RepeatedCompositeFieldContainer[LiveObject]
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, objects: _Optional[_Iterable[_Union[LiveObject, _Mapping]]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...

class GraphRequest(_message.Message):
    __slots__ = ("source", "namespace", "selector", "cluster")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    SELECTOR_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    source: _build_pb2.Source
    namespace: str
    selector: str
    cluster: str
    def __init__(self, source: _Optional[_Union[_build_pb2.Source, _Mapping]] = ..., namespace: _Optional[str] = ..., selector: _Optional[str] = ..., cluster: _Optional[str] = ...) -> None: ...

class Prerequisite(_message.Message):
    __slots__ = ("node", "why", "healthy")
    NODE_FIELD_NUMBER: _ClassVar[int]
    WHY_FIELD_NUMBER: _ClassVar[int]
    HEALTHY_FIELD_NUMBER: _ClassVar[int]
    node: int
    why: str
    healthy: bool
    def __init__(self, node: _Optional[int] = ..., why: _Optional[str] = ..., healthy: _Optional[bool] = ...) -> None: ...

class GraphNode(_message.Message):
    __slots__ = ("id", "object", "border", "depth", "after")
    ID_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    BORDER_FIELD_NUMBER: _ClassVar[int]
    DEPTH_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    id: int
    object: _common_pb2.ObjectRef
    border: str
    depth: int
    after: _containers.RepeatedCompositeFieldContainer[Prerequisite]
    def __init__(self, id: _Optional[int] = ..., object: _Optional[_Union[_common_pb2.ObjectRef, _Mapping]] = ..., border: _Optional[str] = ..., depth: _Optional[int] = ..., after: _Optional[_Iterable[_Union[Prerequisite, _Mapping]]] = ...) -> None: ...

class GraphResponse(_message.Message):
    __slots__ = ("nodes", "faults")
    NODES_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedCompositeFieldContainer[GraphNode]
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, nodes: _Optional[_Iterable[_Union[GraphNode, _Mapping]]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...
