from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Mode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MODE_UNSPECIFIED: _ClassVar[Mode]
    MODE_SERVER_SIDE_APPLY: _ClassVar[Mode]
    MODE_MERGE_PATCH: _ClassVar[Mode]
    MODE_STRATEGIC_MERGE_PATCH: _ClassVar[Mode]
    MODE_ADDITIVE_MERGE_PATCH: _ClassVar[Mode]
    MODE_REPLACE: _ClassVar[Mode]
    MODE_ENSURE_EXISTS: _ClassVar[Mode]
MODE_UNSPECIFIED: Mode
MODE_SERVER_SIDE_APPLY: Mode
MODE_MERGE_PATCH: Mode
MODE_STRATEGIC_MERGE_PATCH: Mode
MODE_ADDITIVE_MERGE_PATCH: Mode
MODE_REPLACE: Mode
MODE_ENSURE_EXISTS: Mode

class IgnoreRule(_message.Message):
    __slots__ = ("kind", "namespace", "name", "paths", "managers")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PATHS_FIELD_NUMBER: _ClassVar[int]
    MANAGERS_FIELD_NUMBER: _ClassVar[int]
    kind: str
    namespace: str
    name: str
    paths: _containers.RepeatedScalarFieldContainer[str]
    managers: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, kind: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., paths: _Optional[_Iterable[str]] = ..., managers: _Optional[_Iterable[str]] = ...) -> None: ...

class Options(_message.Message):
    __slots__ = ("namespace", "selector", "force_conflicts", "adopt", "recreate", "allow_mass_prune", "allow_data_loss", "thorough", "mode", "ignore", "cluster", "default_namespace", "regenerate", "create_namespace")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    SELECTOR_FIELD_NUMBER: _ClassVar[int]
    FORCE_CONFLICTS_FIELD_NUMBER: _ClassVar[int]
    ADOPT_FIELD_NUMBER: _ClassVar[int]
    RECREATE_FIELD_NUMBER: _ClassVar[int]
    ALLOW_MASS_PRUNE_FIELD_NUMBER: _ClassVar[int]
    ALLOW_DATA_LOSS_FIELD_NUMBER: _ClassVar[int]
    THOROUGH_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    IGNORE_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    REGENERATE_FIELD_NUMBER: _ClassVar[int]
    CREATE_NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    selector: str
    force_conflicts: bool
    adopt: bool
    recreate: bool
    allow_mass_prune: bool
    allow_data_loss: bool
    thorough: bool
    mode: Mode
    ignore: _containers.RepeatedCompositeFieldContainer[IgnoreRule]
    cluster: str
    default_namespace: str
    regenerate: _containers.RepeatedScalarFieldContainer[str]
    create_namespace: bool
    def __init__(self, namespace: _Optional[str] = ..., selector: _Optional[str] = ..., force_conflicts: _Optional[bool] = ..., adopt: _Optional[bool] = ..., recreate: _Optional[bool] = ..., allow_mass_prune: _Optional[bool] = ..., allow_data_loss: _Optional[bool] = ..., thorough: _Optional[bool] = ..., mode: _Optional[_Union[Mode, str]] = ..., ignore: _Optional[_Iterable[_Union[IgnoreRule, _Mapping]]] = ..., cluster: _Optional[str] = ..., default_namespace: _Optional[str] = ..., regenerate: _Optional[_Iterable[str]] = ..., create_namespace: _Optional[bool] = ...) -> None: ...
