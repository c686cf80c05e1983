from capstan.build.v1 import build_pb2 as _build_pb2
from capstan.common.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Extent(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    EXTENT_UNSPECIFIED: _ClassVar[Extent]
    EXTENT_DIFFERENCES: _ClassVar[Extent]
    EXTENT_HEAD: _ClassVar[Extent]

class Tool(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    TOOL_UNSPECIFIED: _ClassVar[Tool]
    TOOL_FLUX_KUSTOMIZE: _ClassVar[Tool]
    TOOL_FLUX_HELM: _ClassVar[Tool]
    TOOL_ARGO_APPLICATION: _ClassVar[Tool]
    TOOL_ARGO_APPLICATION_SET: _ClassVar[Tool]
    TOOL_CAPSTAN: _ClassVar[Tool]
EXTENT_UNSPECIFIED: Extent
EXTENT_DIFFERENCES: Extent
EXTENT_HEAD: Extent
TOOL_UNSPECIFIED: Tool
TOOL_FLUX_KUSTOMIZE: Tool
TOOL_FLUX_HELM: Tool
TOOL_ARGO_APPLICATION: Tool
TOOL_ARGO_APPLICATION_SET: Tool
TOOL_CAPSTAN: Tool

class Entry(_message.Message):
    __slots__ = ("path", "url", "credentials", "mirrors", "namespace", "release", "values_files", "helm_kube_version", "helm_api_versions")
    PATH_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    CREDENTIALS_FIELD_NUMBER: _ClassVar[int]
    MIRRORS_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    VALUES_FILES_FIELD_NUMBER: _ClassVar[int]
    HELM_KUBE_VERSION_FIELD_NUMBER: _ClassVar[int]
    HELM_API_VERSIONS_FIELD_NUMBER: _ClassVar[int]
    path: str
    url: str
    credentials: _build_pb2.Credentials
    mirrors: _containers.RepeatedCompositeFieldContainer[Mirror]
    namespace: str
    release: str
    values_files: _containers.RepeatedScalarFieldContainer[str]
    helm_kube_version: str
    helm_api_versions: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, path: _Optional[str] = ..., url: _Optional[str] = ..., credentials: _Optional[_Union[_build_pb2.Credentials, _Mapping]] = ..., mirrors: _Optional[_Iterable[_Union[Mirror, _Mapping]]] = ..., namespace: _Optional[str] = ..., release: _Optional[str] = ..., values_files: _Optional[_Iterable[str]] = ..., helm_kube_version: _Optional[str] = ..., helm_api_versions: _Optional[_Iterable[str]] = ...) -> None: ...

class Mirror(_message.Message):
    __slots__ = ("url", "place")
    URL_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    url: str
    place: str
    def __init__(self, url: _Optional[str] = ..., place: _Optional[str] = ...) -> None: ...

class Revisions(_message.Message):
    __slots__ = ("base", "head", "allowed_hosts")
    BASE_FIELD_NUMBER: _ClassVar[int]
    HEAD_FIELD_NUMBER: _ClassVar[int]
    ALLOWED_HOSTS_FIELD_NUMBER: _ClassVar[int]
    base: str
    head: str
    allowed_hosts: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, base: _Optional[str] = ..., head: _Optional[str] = ..., allowed_hosts: _Optional[_Iterable[str]] = ...) -> None: ...

class FollowRequest(_message.Message):
    __slots__ = ("entry", "format", "revisions", "extent")
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    REVISIONS_FIELD_NUMBER: _ClassVar[int]
    EXTENT_FIELD_NUMBER: _ClassVar[int]
    entry: Entry
    format: _build_pb2.Format
    revisions: Revisions
    extent: Extent
    def __init__(self, entry: _Optional[_Union[Entry, _Mapping]] = ..., format: _Optional[_Union[_build_pb2.Format, str]] = ..., revisions: _Optional[_Union[Revisions, _Mapping]] = ..., extent: _Optional[_Union[Extent, str]] = ...) -> None: ...

class Policy(_message.Message):
    __slots__ = ("suspended", "manual", "keeps", "orphans", "only_creates", "recreates", "skips_definitions", "keeps_definitions")
    SUSPENDED_FIELD_NUMBER: _ClassVar[int]
    MANUAL_FIELD_NUMBER: _ClassVar[int]
    KEEPS_FIELD_NUMBER: _ClassVar[int]
    ORPHANS_FIELD_NUMBER: _ClassVar[int]
    ONLY_CREATES_FIELD_NUMBER: _ClassVar[int]
    RECREATES_FIELD_NUMBER: _ClassVar[int]
    SKIPS_DEFINITIONS_FIELD_NUMBER: _ClassVar[int]
    KEEPS_DEFINITIONS_FIELD_NUMBER: _ClassVar[int]
    suspended: str
    manual: str
    keeps: str
    orphans: str
    only_creates: str
    recreates: bool
    skips_definitions: str
    keeps_definitions: str
    def __init__(self, suspended: _Optional[str] = ..., manual: _Optional[str] = ..., keeps: _Optional[str] = ..., orphans: _Optional[str] = ..., only_creates: _Optional[str] = ..., recreates: _Optional[bool] = ..., skips_definitions: _Optional[str] = ..., keeps_definitions: _Optional[str] = ...) -> None: ...

class Owner(_message.Message):
    __slots__ = ("id", "object", "origin", "parent", "entry", "cluster", "base", "tool", "policy", "faults", "notes", "inputs", "charts", "touched", "files_touched", "unnoticed", "sealed_values", "release")
    class ChartsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    PARENT_FIELD_NUMBER: _ClassVar[int]
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    BASE_FIELD_NUMBER: _ClassVar[int]
    TOOL_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    CHARTS_FIELD_NUMBER: _ClassVar[int]
    TOUCHED_FIELD_NUMBER: _ClassVar[int]
    FILES_TOUCHED_FIELD_NUMBER: _ClassVar[int]
    UNNOTICED_FIELD_NUMBER: _ClassVar[int]
    SEALED_VALUES_FIELD_NUMBER: _ClassVar[int]
    RELEASE_FIELD_NUMBER: _ClassVar[int]
    id: str
    object: _common_pb2.ObjectRef
    origin: _common_pb2.Location
    parent: str
    entry: str
    cluster: str
    base: bool
    tool: Tool
    policy: Policy
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    notes: _containers.RepeatedScalarFieldContainer[str]
    inputs: _containers.RepeatedCompositeFieldContainer[_common_pb2.ObjectRef]
    charts: _containers.ScalarMap[str, str]
    touched: bool
    files_touched: bool
    unnoticed: str
    sealed_values: str
    release: str
    def __init__(self, id: _Optional[str] = ..., object: _Optional[_Union[_common_pb2.ObjectRef, _Mapping]] = ..., origin: _Optional[_Union[_common_pb2.Location, _Mapping]] = ..., parent: _Optional[str] = ..., entry: _Optional[str] = ..., cluster: _Optional[str] = ..., base: _Optional[bool] = ..., tool: _Optional[_Union[Tool, str]] = ..., policy: _Optional[_Union[Policy, _Mapping]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ..., notes: _Optional[_Iterable[str]] = ..., inputs: _Optional[_Iterable[_Union[_common_pb2.ObjectRef, _Mapping]]] = ..., charts: _Optional[_Mapping[str, str]] = ..., touched: _Optional[bool] = ..., files_touched: _Optional[bool] = ..., unnoticed: _Optional[str] = ..., sealed_values: _Optional[str] = ..., release: _Optional[str] = ...) -> None: ...

class OwnedManifests(_message.Message):
    __slots__ = ("owner", "manifests")
    OWNER_FIELD_NUMBER: _ClassVar[int]
    MANIFESTS_FIELD_NUMBER: _ClassVar[int]
    owner: int
    manifests: _containers.RepeatedCompositeFieldContainer[_build_pb2.Manifest]
    def __init__(self, owner: _Optional[int] = ..., manifests: _Optional[_Iterable[_Union[_build_pb2.Manifest, _Mapping]]] = ...) -> None: ...

class FollowResponse(_message.Message):
    __slots__ = ("owners", "objects", "faults", "base", "head", "owner_count")
    OWNERS_FIELD_NUMBER: _ClassVar[int]
    OBJECTS_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    BASE_FIELD_NUMBER: _ClassVar[int]
    HEAD_FIELD_NUMBER: _ClassVar[int]
    OWNER_COUNT_FIELD_NUMBER: _ClassVar[int]
    owners: _containers.RepeatedCompositeFieldContainer[Owner]
    objects: _containers.RepeatedCompositeFieldContainer[OwnedManifests]
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    base: str
    head: str
    owner_count: int
    def __init__(self, owners: _Optional[_Iterable[_Union[Owner, _Mapping]]] = ..., objects: _Optional[_Iterable[_Union[OwnedManifests, _Mapping]]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ..., base: _Optional[str] = ..., head: _Optional[str] = ..., owner_count: _Optional[int] = ...) -> None: ...
