//! Cluster API's own kinds.

/// The label by which an object names its cluster.
pub const CLUSTER_LABEL: &str = "cluster.x-k8s.io/cluster-name";

/// The versions of Cluster API, and of its contract with providers, the preferred one first.
pub const VERSIONS: [&str; 2] = ["v1beta2", "v1beta1"];

const CORE: &str = "cluster.x-k8s.io";

/// A kind whose fields are known. Any other is a provider's, and is read by the contract.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Kind {
    Cluster,
    ClusterClass,
    KubeadmConfig,
    KubeadmControlPlane,
    Machine,
    MachineDeployment,
    MachineHealthCheck,
    MachinePool,
    MachineSet,
}

/// In the order of the variants.
const KINDS: [(Kind, &str, &str); 9] = [
    (Kind::Cluster, CORE, "Cluster"),
    (Kind::ClusterClass, CORE, "ClusterClass"),
    (Kind::KubeadmConfig, "bootstrap.cluster.x-k8s.io", "KubeadmConfig"),
    (Kind::KubeadmControlPlane, "controlplane.cluster.x-k8s.io", "KubeadmControlPlane"),
    (Kind::Machine, CORE, "Machine"),
    (Kind::MachineDeployment, CORE, "MachineDeployment"),
    (Kind::MachineHealthCheck, CORE, "MachineHealthCheck"),
    (Kind::MachinePool, CORE, "MachinePool"),
    (Kind::MachineSet, CORE, "MachineSet"),
];

impl Kind {
    /// Every kind.
    pub fn all() -> impl Iterator<Item = Self> {
        KINDS.iter().map(|row| row.0)
    }

    /// The kind with this group and name.
    pub fn named(group: &str, name: &str) -> Option<Self> {
        Self::all().find(|kind| kind.name() == name && kind.group() == group)
    }

    /// The kind of a manifest, if its version is one of [`VERSIONS`].
    pub fn of(api_version: &str, name: &str) -> Option<Self> {
        let (group, version) = api_version.split_once('/')?;
        Self::named(group, name).filter(|_| VERSIONS.contains(&version))
    }

    /// Whether its objects are judged with others: those below them, a health check's Machines, a class's clusters.
    pub fn has_tree(self) -> bool {
        !matches!(self, Self::Machine | Self::KubeadmConfig)
    }

    /// Its API group.
    pub fn group(self) -> &'static str {
        KINDS[self as usize].1
    }

    /// Its name, as in a manifest.
    pub fn name(self) -> &'static str {
        KINDS[self as usize].2
    }
}
