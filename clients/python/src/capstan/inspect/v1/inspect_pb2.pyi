from capstan.common.v1 import common_pb2 as _common_pb2
from capstan.inspect.v1 import status_pb2 as _status_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class GetClusterRequest(_message.Message):
    __slots__ = ("namespace", "name")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    name: str
    def __init__(self, namespace: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class GetClusterResponse(_message.Message):
    __slots__ = ("cluster", "faults")
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    cluster: _status_pb2.ClusterStatus
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, cluster: _Optional[_Union[_status_pb2.ClusterStatus, _Mapping]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...

class ListClustersRequest(_message.Message):
    __slots__ = ("namespace", "all_namespaces", "selector", "verdicts", "with_objects", "page_size", "page_token")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    ALL_NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    SELECTOR_FIELD_NUMBER: _ClassVar[int]
    VERDICTS_FIELD_NUMBER: _ClassVar[int]
    WITH_OBJECTS_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    all_namespaces: bool
    selector: str
    verdicts: _containers.RepeatedScalarFieldContainer[_status_pb2.Verdict]
    with_objects: bool
    page_size: int
    page_token: str
    def __init__(self, namespace: _Optional[str] = ..., all_namespaces: _Optional[bool] = ..., selector: _Optional[str] = ..., verdicts: _Optional[_Iterable[_Union[_status_pb2.Verdict, str]]] = ..., with_objects: _Optional[bool] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListClustersResponse(_message.Message):
    __slots__ = ("clusters", "next_page_token", "faults")
    CLUSTERS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    clusters: _containers.RepeatedCompositeFieldContainer[_status_pb2.ClusterStatus]
    next_page_token: str
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, clusters: _Optional[_Iterable[_Union[_status_pb2.ClusterStatus, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...

class WatchClusterRequest(_message.Message):
    __slots__ = ("namespace", "name", "all_namespaces", "selector", "until_well", "mark_complete")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    ALL_NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    SELECTOR_FIELD_NUMBER: _ClassVar[int]
    UNTIL_WELL_FIELD_NUMBER: _ClassVar[int]
    MARK_COMPLETE_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    name: str
    all_namespaces: bool
    selector: str
    until_well: bool
    mark_complete: bool
    def __init__(self, namespace: _Optional[str] = ..., name: _Optional[str] = ..., all_namespaces: _Optional[bool] = ..., selector: _Optional[str] = ..., until_well: _Optional[bool] = ..., mark_complete: _Optional[bool] = ...) -> None: ...

class WatchClusterResponse(_message.Message):
    __slots__ = ("cluster", "faults", "complete")
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    cluster: _status_pb2.ClusterStatus
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    complete: bool
    def __init__(self, cluster: _Optional[_Union[_status_pb2.ClusterStatus, _Mapping]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ..., complete: _Optional[bool] = ...) -> None: ...

class ListTreesRequest(_message.Message):
    __slots__ = ("namespace", "cluster", "cluster_class", "watch", "workload_cluster")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_CLASS_FIELD_NUMBER: _ClassVar[int]
    WATCH_FIELD_NUMBER: _ClassVar[int]
    WORKLOAD_CLUSTER_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    cluster: str
    cluster_class: str
    watch: bool
    workload_cluster: str
    def __init__(self, namespace: _Optional[str] = ..., cluster: _Optional[str] = ..., cluster_class: _Optional[str] = ..., watch: _Optional[bool] = ..., workload_cluster: _Optional[str] = ...) -> None: ...

class ListTreesResponse(_message.Message):
    __slots__ = ("trees", "complete", "faults")
    TREES_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    trees: _containers.RepeatedCompositeFieldContainer[_status_pb2.TreeStatus]
    complete: bool
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, trees: _Optional[_Iterable[_Union[_status_pb2.TreeStatus, _Mapping]]] = ..., complete: _Optional[bool] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...

class NormalizeRequest(_message.Message):
    __slots__ = ("manifests", "file")
    MANIFESTS_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    manifests: str
    file: str
    def __init__(self, manifests: _Optional[str] = ..., file: _Optional[str] = ...) -> None: ...

class NormalizeResponse(_message.Message):
    __slots__ = ("clusters", "objects", "faults")
    CLUSTERS_FIELD_NUMBER: _ClassVar[int]
    OBJECTS_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    clusters: _containers.RepeatedCompositeFieldContainer[_status_pb2.ClusterStatus]
    objects: _containers.RepeatedCompositeFieldContainer[_status_pb2.Object]
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    def __init__(self, clusters: _Optional[_Iterable[_Union[_status_pb2.ClusterStatus, _Mapping]]] = ..., objects: _Optional[_Iterable[_Union[_status_pb2.Object, _Mapping]]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ...) -> None: ...
