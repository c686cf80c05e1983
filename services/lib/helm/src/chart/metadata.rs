//! `Chart.yaml`.

use capstan_template::{go::unicode::is_print, semver::Version};
use capstan_yaml::Node;

use crate::{
    Error, Result,
    fields::{self, Fields},
};

/// What a chart says of itself.
#[derive(Clone, Default)]
pub struct Metadata {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// The charts that it needs. Without the list, Helm looks at no condition of any chart below it.
    pub dependencies: Option<Vec<Dependency>>,
    /// Whether its authors have given it up.
    pub deprecated: bool,
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(crate) kube_version: String,
    /// The other strings and lists of them, by their names in a template.
    pub(crate) texts: Vec<(&'static str, String)>,
    pub(crate) lists: Vec<(&'static str, Vec<String>)>,
    /// The name, email and URL of each.
    pub(crate) maintainers: Vec<[String; 3]>,
    pub(crate) annotations: Option<Vec<(String, String)>>,
}

/// A chart that another needs.
#[derive(Clone, Default)]
pub struct Dependency {
    /// Its own name.
    pub name: String,
    /// A range of versions.
    pub version: String,
    /// Where it is found: a URL, `oci://`, `file://`, or `@` and the name of one of the user's repositories.
    pub repository: String,
    pub(crate) alias: String,
    pub(crate) condition: String,
    pub(crate) tags: Vec<String>,
    pub(crate) enabled: bool,
    pub(crate) imports: Vec<Node>,
}

/// Text on one line, without what cannot be printed.
fn clean(text: String) -> String {
    if text.chars().all(is_print) {
        return text;
    }
    text.chars().map(|c| if c.is_whitespace() { ' ' } else { c }).filter(|c| is_print(*c)).collect()
}

impl Metadata {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self> {
        let node = fields::parse(bytes)?;
        let fields = Fields::of(&node, "the file")?;
        let text = |name| fields.text(name).map(clean);
        let list = |name| Ok((name, fields.texts(name)?.into_iter().map(clean).collect()));
        let person =
            |person: Fields<'_>| Ok([person.text("name")?, person.text("email")?, person.text("url")?].map(clean));
        let others = ["Home", "Description", "Icon", "Condition", "Tags", "AppVersion"];
        Ok(Self {
            name: text("name")?,
            version: fields.text("version")?,
            dependencies: fields.each("dependencies", Dependency::read)?,
            deprecated: fields.flag("deprecated")?,
            api_version: Some(fields.text("apiVersion")?).filter(|given| !given.is_empty()).unwrap_or("v1".into()),
            kind: fields.text("type")?,
            kube_version: text("kubeVersion")?,
            texts: others.into_iter().map(|name| Ok((name, text(name)?))).collect::<Result<_>>()?,
            lists: ["Sources", "Keywords"].into_iter().map(list).collect::<Result<_>>()?,
            maintainers: fields.each("maintainers", person)?.unwrap_or_default(),
            annotations: fields.pairs("annotations")?,
        })
    }

    pub(super) fn check(&self) -> Result<()> {
        let dependencies = self.dependencies.as_deref().unwrap_or_default();
        let is_alias = |alias: &str| alias.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        let mut names = foldhash::HashSet::default();
        let problem = if self.name.is_empty() {
            "the chart has no name".into()
        } else if matches!(&*self.name, "." | "..") || self.name.contains('/') {
            format!("{:?} cannot be the name of a chart", self.name)
        } else if Version::parse(&self.version).is_none() {
            format!("the chart's version must be a semantic version, not {:?}", self.version)
        } else if !matches!(&*self.kind, "" | "application" | "library") {
            "the chart's type must be application or library".into()
        } else if let Some(bad) = dependencies.iter().find(|each| !is_alias(&each.alias)) {
            format!("the alias of {:?} may have only letters, digits, `-` and `_`", bad.name)
        } else if let Some(twice) = dependencies.iter().find(|each| !names.insert(each.known_as())) {
            format!("two dependencies have the name or alias {:?}", twice.known_as())
        } else {
            return Ok(());
        };
        Err(Error::new(problem))
    }
}

impl Dependency {
    /// The dependencies in a `requirements.yaml` or in a lock file.
    pub(super) fn parse_all(bytes: &[u8]) -> Result<Option<Vec<Self>>> {
        Fields::of(&fields::parse(bytes)?, "the file")?.each("dependencies", Self::read)
    }

    fn read(fields: Fields<'_>) -> Result<Self> {
        let text = |name| fields.text(name).map(clean);
        Ok(Self {
            name: text("name")?,
            version: text("version")?,
            repository: text("repository")?,
            alias: fields.text("alias")?,
            condition: text("condition")?,
            tags: fields.texts("tags")?.into_iter().map(clean).collect(),
            enabled: fields.flag("enabled")?,
            imports: fields.list("import-values")?.unwrap_or_default().to_vec(),
        })
    }

    pub(crate) fn known_as(&self) -> &str {
        if self.alias.is_empty() { &self.name } else { &self.alias }
    }
}
