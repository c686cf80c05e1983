import datetime

from capstan.build.v1 import chart_pb2 as _chart_pb2
from capstan.common.v1 import common_pb2 as _common_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class LoadRestrictor(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    LOAD_RESTRICTOR_UNSPECIFIED: _ClassVar[LoadRestrictor]
    LOAD_RESTRICTOR_ROOT_ONLY: _ClassVar[LoadRestrictor]
    LOAD_RESTRICTOR_NONE: _ClassVar[LoadRestrictor]

class Reorder(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REORDER_UNSPECIFIED: _ClassVar[Reorder]
    REORDER_LEGACY: _ClassVar[Reorder]
    REORDER_NONE: _ClassVar[Reorder]

class Format(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FORMAT_UNSPECIFIED: _ClassVar[Format]
    FORMAT_YAML: _ClassVar[Format]
    FORMAT_JSON: _ClassVar[Format]
LOAD_RESTRICTOR_UNSPECIFIED: LoadRestrictor
LOAD_RESTRICTOR_ROOT_ONLY: LoadRestrictor
LOAD_RESTRICTOR_NONE: LoadRestrictor
REORDER_UNSPECIFIED: Reorder
REORDER_LEGACY: Reorder
REORDER_NONE: Reorder
FORMAT_UNSPECIFIED: Format
FORMAT_YAML: Format
FORMAT_JSON: Format

class Source(_message.Message):
    __slots__ = ("path", "url", "text", "files", "archive", "manifests", "sources", "boundary", "digest", "credentials", "plain_http", "tag_range", "verification", "pinned_revision", "recursive", "load_restrictor", "reorder", "enable_helm", "helm_command", "helm_kube_version", "helm_api_versions", "chart", "flux", "overrides", "variables", "variables_from", "lenient_variables", "decryption")
    class FilesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class VariablesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    PATH_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    ARCHIVE_FIELD_NUMBER: _ClassVar[int]
    MANIFESTS_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    BOUNDARY_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    CREDENTIALS_FIELD_NUMBER: _ClassVar[int]
    PLAIN_HTTP_FIELD_NUMBER: _ClassVar[int]
    TAG_RANGE_FIELD_NUMBER: _ClassVar[int]
    VERIFICATION_FIELD_NUMBER: _ClassVar[int]
    PINNED_REVISION_FIELD_NUMBER: _ClassVar[int]
    RECURSIVE_FIELD_NUMBER: _ClassVar[int]
    LOAD_RESTRICTOR_FIELD_NUMBER: _ClassVar[int]
    REORDER_FIELD_NUMBER: _ClassVar[int]
    ENABLE_HELM_FIELD_NUMBER: _ClassVar[int]
    HELM_COMMAND_FIELD_NUMBER: _ClassVar[int]
    HELM_KUBE_VERSION_FIELD_NUMBER: _ClassVar[int]
    HELM_API_VERSIONS_FIELD_NUMBER: _ClassVar[int]
    CHART_FIELD_NUMBER: _ClassVar[int]
    FLUX_FIELD_NUMBER: _ClassVar[int]
    OVERRIDES_FIELD_NUMBER: _ClassVar[int]
    VARIABLES_FIELD_NUMBER: _ClassVar[int]
    VARIABLES_FROM_FIELD_NUMBER: _ClassVar[int]
    LENIENT_VARIABLES_FIELD_NUMBER: _ClassVar[int]
    DECRYPTION_FIELD_NUMBER: _ClassVar[int]
    path: str
    url: str
    text: str
    files: _containers.ScalarMap[str, str]
    archive: bytes
    manifests: _containers.RepeatedCompositeFieldContainer[Manifest]
    sources: _containers.RepeatedCompositeFieldContainer[Source]
    boundary: str
    digest: str
    credentials: Credentials
    plain_http: bool
    tag_range: str
    verification: Verification
    pinned_revision: str
    recursive: bool
    load_restrictor: LoadRestrictor
    reorder: Reorder
    enable_helm: bool
    helm_command: str
    helm_kube_version: str
    helm_api_versions: _containers.RepeatedScalarFieldContainer[str]
    chart: _chart_pb2.Chart
    flux: bool
    overrides: Overrides
    variables: _containers.ScalarMap[str, str]
    variables_from: _containers.RepeatedCompositeFieldContainer[VariableSource]
    lenient_variables: bool
    decryption: Decryption
    def __init__(self, path: _Optional[str] = ..., url: _Optional[str] = ..., text: _Optional[str] = ..., files: _Optional[_Mapping[str, str]] = ..., archive: _Optional[bytes] = ..., manifests: _Optional[_Iterable[_Union[Manifest, _Mapping]]] = ..., sources: _Optional[_Iterable[_Union[Source, _Mapping]]] = ..., boundary: _Optional[str] = ..., digest: _Optional[str] = ..., credentials: _Optional[_Union[Credentials, _Mapping]] = ..., plain_http: _Optional[bool] = ..., tag_range: _Optional[str] = ..., verification: _Optional[_Union[Verification, _Mapping]] = ..., pinned_revision: _Optional[str] = ..., recursive: _Optional[bool] = ..., load_restrictor: _Optional[_Union[LoadRestrictor, str]] = ..., reorder: _Optional[_Union[Reorder, str]] = ..., enable_helm: _Optional[bool] = ..., helm_command: _Optional[str] = ..., helm_kube_version: _Optional[str] = ..., helm_api_versions: _Optional[_Iterable[str]] = ..., chart: _Optional[_Union[_chart_pb2.Chart, _Mapping]] = ..., flux: _Optional[bool] = ..., overrides: _Optional[_Union[Overrides, _Mapping]] = ..., variables: _Optional[_Mapping[str, str]] = ..., variables_from: _Optional[_Iterable[_Union[VariableSource, _Mapping]]] = ..., lenient_variables: _Optional[bool] = ..., decryption: _Optional[_Union[Decryption, _Mapping]] = ...) -> None: ...

class Overrides(_message.Message):
    __slots__ = ("namespace", "name_prefix", "name_suffix", "images", "labels", "annotations", "patches", "components")
    class LabelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class AnnotationsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_PREFIX_FIELD_NUMBER: _ClassVar[int]
    NAME_SUFFIX_FIELD_NUMBER: _ClassVar[int]
    IMAGES_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    ANNOTATIONS_FIELD_NUMBER: _ClassVar[int]
    PATCHES_FIELD_NUMBER: _ClassVar[int]
    COMPONENTS_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    name_prefix: str
    name_suffix: str
    images: _containers.RepeatedScalarFieldContainer[str]
    labels: _containers.ScalarMap[str, str]
    annotations: _containers.ScalarMap[str, str]
    patches: _containers.RepeatedCompositeFieldContainer[Patch]
    components: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, namespace: _Optional[str] = ..., name_prefix: _Optional[str] = ..., name_suffix: _Optional[str] = ..., images: _Optional[_Iterable[str]] = ..., labels: _Optional[_Mapping[str, str]] = ..., annotations: _Optional[_Mapping[str, str]] = ..., patches: _Optional[_Iterable[_Union[Patch, _Mapping]]] = ..., components: _Optional[_Iterable[str]] = ...) -> None: ...

class Patch(_message.Message):
    __slots__ = ("patch", "target")
    PATCH_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    patch: str
    target: PatchTarget
    def __init__(self, patch: _Optional[str] = ..., target: _Optional[_Union[PatchTarget, _Mapping]] = ...) -> None: ...

class PatchTarget(_message.Message):
    __slots__ = ("group", "version", "kind", "name", "namespace", "label_selector", "annotation_selector")
    GROUP_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    LABEL_SELECTOR_FIELD_NUMBER: _ClassVar[int]
    ANNOTATION_SELECTOR_FIELD_NUMBER: _ClassVar[int]
    group: str
    version: str
    kind: str
    name: str
    namespace: str
    label_selector: str
    annotation_selector: str
    def __init__(self, group: _Optional[str] = ..., version: _Optional[str] = ..., kind: _Optional[str] = ..., name: _Optional[str] = ..., namespace: _Optional[str] = ..., label_selector: _Optional[str] = ..., annotation_selector: _Optional[str] = ...) -> None: ...

class Verification(_message.Message):
    __slots__ = ("cosign_keys", "allowed_signers", "secrets")
    COSIGN_KEYS_FIELD_NUMBER: _ClassVar[int]
    ALLOWED_SIGNERS_FIELD_NUMBER: _ClassVar[int]
    SECRETS_FIELD_NUMBER: _ClassVar[int]
    cosign_keys: _containers.RepeatedScalarFieldContainer[str]
    allowed_signers: str
    secrets: _containers.RepeatedCompositeFieldContainer[SecretRef]
    def __init__(self, cosign_keys: _Optional[_Iterable[str]] = ..., allowed_signers: _Optional[str] = ..., secrets: _Optional[_Iterable[_Union[SecretRef, _Mapping]]] = ...) -> None: ...

class VariableSource(_message.Message):
    __slots__ = ("kind", "namespace", "name", "optional")
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    OPTIONAL_FIELD_NUMBER: _ClassVar[int]
    kind: str
    namespace: str
    name: str
    optional: bool
    def __init__(self, kind: _Optional[str] = ..., namespace: _Optional[str] = ..., name: _Optional[str] = ..., optional: _Optional[bool] = ...) -> None: ...

class SecretRef(_message.Message):
    __slots__ = ("namespace", "name", "key")
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    namespace: str
    name: str
    key: str
    def __init__(self, namespace: _Optional[str] = ..., name: _Optional[str] = ..., key: _Optional[str] = ...) -> None: ...

class Credentials(_message.Message):
    __slots__ = ("username", "password", "bearer_token", "docker_config", "ssh_key", "known_hosts", "ca_certificates", "client_certificate", "client_key", "secret", "server")
    USERNAME_FIELD_NUMBER: _ClassVar[int]
    PASSWORD_FIELD_NUMBER: _ClassVar[int]
    BEARER_TOKEN_FIELD_NUMBER: _ClassVar[int]
    DOCKER_CONFIG_FIELD_NUMBER: _ClassVar[int]
    SSH_KEY_FIELD_NUMBER: _ClassVar[int]
    KNOWN_HOSTS_FIELD_NUMBER: _ClassVar[int]
    CA_CERTIFICATES_FIELD_NUMBER: _ClassVar[int]
    CLIENT_CERTIFICATE_FIELD_NUMBER: _ClassVar[int]
    CLIENT_KEY_FIELD_NUMBER: _ClassVar[int]
    SECRET_FIELD_NUMBER: _ClassVar[int]
    SERVER_FIELD_NUMBER: _ClassVar[int]
    username: str
    password: str
    bearer_token: str
    docker_config: str
    ssh_key: str
    known_hosts: str
    ca_certificates: str
    client_certificate: str
    client_key: str
    secret: SecretRef
    server: bool
    def __init__(self, username: _Optional[str] = ..., password: _Optional[str] = ..., bearer_token: _Optional[str] = ..., docker_config: _Optional[str] = ..., ssh_key: _Optional[str] = ..., known_hosts: _Optional[str] = ..., ca_certificates: _Optional[str] = ..., client_certificate: _Optional[str] = ..., client_key: _Optional[str] = ..., secret: _Optional[_Union[SecretRef, _Mapping]] = ..., server: _Optional[bool] = ...) -> None: ...

class Decryption(_message.Message):
    __slots__ = ("age_keys", "secrets", "key_services")
    AGE_KEYS_FIELD_NUMBER: _ClassVar[int]
    SECRETS_FIELD_NUMBER: _ClassVar[int]
    KEY_SERVICES_FIELD_NUMBER: _ClassVar[int]
    age_keys: _containers.RepeatedScalarFieldContainer[str]
    secrets: _containers.RepeatedCompositeFieldContainer[SecretRef]
    key_services: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, age_keys: _Optional[_Iterable[str]] = ..., secrets: _Optional[_Iterable[_Union[SecretRef, _Mapping]]] = ..., key_services: _Optional[_Iterable[str]] = ...) -> None: ...

class Manifest(_message.Message):
    __slots__ = ("object", "text", "origin", "generated_name", "sensitive_fields", "fresh_fields", "free_namespace", "provisional", "draft_digest")
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    GENERATED_NAME_FIELD_NUMBER: _ClassVar[int]
    SENSITIVE_FIELDS_FIELD_NUMBER: _ClassVar[int]
    FRESH_FIELDS_FIELD_NUMBER: _ClassVar[int]
    FREE_NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    PROVISIONAL_FIELD_NUMBER: _ClassVar[int]
    DRAFT_DIGEST_FIELD_NUMBER: _ClassVar[int]
    object: _common_pb2.ObjectRef
    text: str
    origin: _common_pb2.Location
    generated_name: str
    sensitive_fields: _containers.RepeatedScalarFieldContainer[str]
    fresh_fields: _containers.RepeatedScalarFieldContainer[str]
    free_namespace: bool
    provisional: bool
    draft_digest: str
    def __init__(self, object: _Optional[_Union[_common_pb2.ObjectRef, _Mapping]] = ..., text: _Optional[str] = ..., origin: _Optional[_Union[_common_pb2.Location, _Mapping]] = ..., generated_name: _Optional[str] = ..., sensitive_fields: _Optional[_Iterable[str]] = ..., fresh_fields: _Optional[_Iterable[str]] = ..., free_namespace: _Optional[bool] = ..., provisional: _Optional[bool] = ..., draft_digest: _Optional[str] = ...) -> None: ...

class BuildRequest(_message.Message):
    __slots__ = ("source", "format", "namespace", "selector", "deployable", "target", "verbatim", "defer_charts", "max_age", "record_inputs", "known_inputs")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    SELECTOR_FIELD_NUMBER: _ClassVar[int]
    DEPLOYABLE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    VERBATIM_FIELD_NUMBER: _ClassVar[int]
    DEFER_CHARTS_FIELD_NUMBER: _ClassVar[int]
    MAX_AGE_FIELD_NUMBER: _ClassVar[int]
    RECORD_INPUTS_FIELD_NUMBER: _ClassVar[int]
    KNOWN_INPUTS_FIELD_NUMBER: _ClassVar[int]
    source: Source
    format: Format
    namespace: str
    selector: str
    deployable: bool
    target: _chart_pb2.Target
    verbatim: bool
    defer_charts: bool
    max_age: _duration_pb2.Duration
    record_inputs: bool
    known_inputs: bytes
    def __init__(self, source: _Optional[_Union[Source, _Mapping]] = ..., format: _Optional[_Union[Format, str]] = ..., namespace: _Optional[str] = ..., selector: _Optional[str] = ..., deployable: _Optional[bool] = ..., target: _Optional[_Union[_chart_pb2.Target, _Mapping]] = ..., verbatim: _Optional[bool] = ..., defer_charts: _Optional[bool] = ..., max_age: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., record_inputs: _Optional[bool] = ..., known_inputs: _Optional[bytes] = ...) -> None: ...

class BuildResponse(_message.Message):
    __slots__ = ("manifests", "warnings", "faults", "revision", "text", "releases", "has_charts", "chart_archive", "inputs", "unchanged", "signer")
    MANIFESTS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    RELEASES_FIELD_NUMBER: _ClassVar[int]
    HAS_CHARTS_FIELD_NUMBER: _ClassVar[int]
    CHART_ARCHIVE_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    UNCHANGED_FIELD_NUMBER: _ClassVar[int]
    SIGNER_FIELD_NUMBER: _ClassVar[int]
    manifests: _containers.RepeatedCompositeFieldContainer[Manifest]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    faults: _containers.RepeatedCompositeFieldContainer[_common_pb2.Fault]
    revision: str
    text: str
    releases: _chart_pb2.Releases
    has_charts: bool
    chart_archive: bytes
    inputs: bytes
    unchanged: bool
    signer: str
    def __init__(self, manifests: _Optional[_Iterable[_Union[Manifest, _Mapping]]] = ..., warnings: _Optional[_Iterable[str]] = ..., faults: _Optional[_Iterable[_Union[_common_pb2.Fault, _Mapping]]] = ..., revision: _Optional[str] = ..., text: _Optional[str] = ..., releases: _Optional[_Union[_chart_pb2.Releases, _Mapping]] = ..., has_charts: _Optional[bool] = ..., chart_archive: _Optional[bytes] = ..., inputs: _Optional[bytes] = ..., unchanged: _Optional[bool] = ..., signer: _Optional[str] = ...) -> None: ...
