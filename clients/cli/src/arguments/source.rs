//! SOURCE arguments, for every command that takes them.

use std::{
    fs, io,
    mem::take,
    path::{Path, PathBuf},
};

use capstan_api::{
    Error, Fault, Reason, Result,
    build::v1::{Credentials, Decryption, Entry, Format, Overrides, SecretRef, Source, VariableSource},
};

use capstan_spec::project::FILE as PROJECT;

use super::kustomize::{KUSTOMIZE, KustomizeArgs};
use crate::{
    backend::Backend,
    calls::build::{ON_SERVER, Place, portable},
    files::{self, decode, read, whole},
};

const REMOTE: &str = "Archives and URLs";
const FLUX: &str = "Flux trees, variables and SOPS";

/// Where the manifests are, and how to render them.
#[derive(clap::Args, Default)]
#[command(about = None, long_about = None)]
pub struct SourceArgs {
    /// A kustomization, chart, directory, file, tar.gz, URL, or - for standard input; with --endpoint also server:PATH
    #[arg(value_name = "SOURCE")]
    pub sources: Vec<String>,
    /// Also read the subdirectories of a directory that has no kustomization
    #[arg(short = 'R', long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", hide_possible_values = true)]
    recursive: Option<bool>,

    #[command(flatten)]
    kustomize: KustomizeArgs,
    /// Set an image: NAME:TAG, NAME@DIGEST or NAME=NEW_NAME[:TAG][@DIGEST]; may be repeated
    #[arg(long, value_name = "IMAGE", help_heading = KUSTOMIZE)]
    image: Vec<String>,
    /// Move every namespaced object to this namespace
    #[arg(long, value_name = "NAME", help_heading = KUSTOMIZE)]
    target_namespace: Option<String>,

    #[command(flatten)]
    chart: super::chart::ChartArgs,

    /// The directory or file inside an archive, artifact or repository
    #[arg(long, value_name = "PATH", help_heading = REMOTE)]
    path: Option<String>,
    /// What the archive or download must hash to
    #[arg(long, value_name = "sha256:HEX", help_heading = REMOTE)]
    digest: Option<String>,
    /// Take the newest tag in this range of semantic versions, of a git or OCI repository
    #[arg(long, value_name = "RANGE", help_heading = REMOTE)]
    tag_range: Option<String>,
    /// Reach an OCI registry by plain HTTP
    #[arg(long, help_heading = REMOTE)]
    plain_http: bool,
    /// The Secret that holds the credentials for a URL
    #[arg(long, value_name = "[NAMESPACE/]NAME[:KEY]", help_heading = REMOTE)]
    credentials_secret: Option<String>,
    /// With --endpoint, use the server's own git and Docker credentials
    #[arg(long, help_heading = REMOTE)]
    server_credentials: bool,
    #[command(flatten)]
    verification: super::verification::VerificationArgs,

    /// Build as Flux does: no load restrictions, and every manifest under a directory that has no kustomization
    #[arg(long, help_heading = FLUX)]
    flux: bool,
    /// Substitute ${NAME} in the built objects; may be repeated
    #[arg(long, value_name = "NAME=VALUE", help_heading = FLUX)]
    var: Vec<String>,
    /// Take variables from configmap/[NAMESPACE/]NAME or secret/[NAMESPACE/]NAME; a final ? makes it optional
    #[arg(long, value_name = "KIND/NAME", help_heading = FLUX)]
    vars_from: Vec<String>,
    /// Take a variable that is not defined for empty, as kustomize-controller did before 1.9
    #[arg(long, help_heading = FLUX)]
    lenient_vars: bool,
    /// Decrypt SOPS files in `build` too, as the other commands always do
    #[arg(long, help_heading = FLUX)]
    decrypt: bool,
    /// Decrypt with the age keys in this file, in place of those that sops would find
    #[arg(long, value_name = "FILE", help_heading = FLUX)]
    age_key_file: Vec<PathBuf>,
    /// Decrypt with the age keys in this Secret
    #[arg(long, value_name = "[NAMESPACE/]NAME[:KEY]", help_heading = FLUX)]
    age_key_secret: Vec<String>,
    /// Also decrypt through `sops keyservice`, for cloud keys, Vault and PGP: unix://PATH or tcp://HOST:PORT
    #[arg(long, value_name = "ADDRESS", help_heading = FLUX)]
    sops_keyservice: Vec<String>,
}

impl SourceArgs {
    /// The source for a request about a cluster. It may be sent more than once: pipes are read here.
    pub async fn source(&self, backend: &Backend) -> Result<Source> {
        self.source_in(Format::Json, backend).await
    }

    /// A server cannot read this machine's files, so with `--endpoint` they are rendered here, in `format`.
    pub async fn source_in(&self, format: Format, backend: &Backend) -> Result<Source> {
        if self.sources.is_empty() {
            let missing = "give a SOURCE: a kustomization, directory, file or URL, or - for standard input";
            let hint = match Path::new(PROJECT).exists() {
                true => "plan and apply take the sets of capstan.yaml: all, or those that --only names.",
                false => "plan and apply can also take the sets of a capstan.yaml, here or at --project.",
            };
            return Err(Fault::new(Reason::InvalidRequest, missing).with_hint(hint).into());
        } else if let Some(file) =
            self.sources.iter().find(|source| Path::new(source).ends_with(PROJECT) && files::is_project(source))
        {
            let fault = Fault::new(Reason::InvalidRequest, "this is a project, and no source").at(whole(file));
            return Err(fault
                .with_hint("plan and apply take it with --project, or with no SOURCE in its directory.")
                .into());
        } else if self.sources.iter().filter(|source| *source == "-").count() > 1 {
            return Err(Error::bad_request("standard input can be read only once"));
        }
        let (options, mut sources) = (self.options(&backend.namespace())?, Vec::new());
        for argument in &self.sources {
            sources.push(match argument.strip_prefix(ON_SERVER).filter(|_| backend.is_remote()) {
                Some(path) => {
                    Place::Server(Source { path: if path.is_empty() { "." } else { path }.into(), ..options.clone() })
                }
                None => Place::Here(self.locate(argument, options.clone())?),
            });
        }
        portable(sources, format, backend).await
    }

    /// What the flags add to each source of a project.
    pub fn for_project(&self, backend: &Backend) -> Result<Source> {
        if self.path.is_some() || self.chart.has_repository() {
            return Err(Error::bad_request("--path and --repo need a SOURCE"));
        }
        self.options(&backend.namespace())
    }

    /// What the flags say of an entry point. How the rest is rendered is for its declarations to say.
    pub fn for_following(&self) -> Result<Entry> {
        let mut given = self.options("")?;
        let (helm_kube_version, helm_api_versions) =
            (take(&mut given.helm_kube_version), take(&mut given.helm_api_versions));
        let mut chart = given.chart.take().unwrap_or_default();
        let (release, values) = (take(&mut chart.release), take(&mut chart.values));
        let values_files: Vec<_> = values.into_iter().map(|values| values.name).collect();
        let is_plain = given == Source::default() && chart == Default::default() && self.path.is_none();
        if !is_plain || self.chart.has_repository() || self.sources.len() > 1 || values_files.contains(&String::new()) {
            let flags = "--mirror, --release, --values, --helm-kube-version and --helm-api-versions";
            return Err(Error::bad_request(format!(
                "--follow takes one entry point, and of a source's flags only {flags}"
            )));
        }
        Ok(Entry { release, values_files, helm_kube_version, helm_api_versions, ..Entry::default() })
    }

    /// Whether standard input carries a source, and so cannot carry an answer.
    pub fn reads_standard_input(&self) -> bool {
        self.chart.reads_standard_input()
            || self.sources.iter().any(|source| source == "-" || files::is_standard_input(Path::new(source)))
    }

    /// For a script that was written for `kustomize build DIR`, a lost kustomization must not become a partial result.
    pub fn refuse_partial_tree(&self) -> Result<()> {
        let ([directory], None, false, None) = (&self.sources[..], self.recursive, self.flux, &self.path) else {
            return Ok(());
        };
        let is_chart = Path::new(directory).join("Chart.yaml").exists();
        if directory == "-" || is_chart || !capstan_build::has_deeper_manifests(Path::new(directory)) {
            return Ok(());
        }
        let fault = Fault::new(
            Reason::InvalidSource,
            "the directory has no kustomization, and its subdirectories have manifests",
        );
        Err(fault
            .at(whole(directory))
            .with_hint("take them with --recursive, or leave them out with --recursive=false")
            .into())
    }

    fn locate(&self, argument: &str, options: Source) -> Result<Source> {
        if let Some(source) = self.chart.in_repository(argument, &options) {
            return Ok(source);
        }
        let inner = self.path.clone().unwrap_or_default();
        let metadata = fs::metadata(argument).ok();
        if metadata.is_none() && capstan_build::is_url(argument) {
            return Ok(Source { url: argument.into(), path: inner, ..options });
        }
        let is_archive = files::is_archive(argument);
        let is_stream = metadata.is_some_and(|metadata| !metadata.is_dir() && (is_archive || !metadata.is_file()));
        let (name, bytes) = match argument {
            "" => return Err(Error::bad_request("a SOURCE is empty")),
            "-" => ("<stdin>", read("<stdin>", Ok(io::stdin().lock()))?),
            _ if is_stream => (argument, read(argument, fs::File::open(argument))?),
            _ if inner.is_empty() => return Ok(Source { path: argument.into(), ..options }),
            _ => return Ok(Source { path: Path::new(argument).join(inner).to_string_lossy().into(), ..options }),
        };
        if is_archive || capstan_build::is_gzip(&bytes) {
            return Ok(Source { archive: bytes, path: inner, ..options });
        }
        // An empty text would mean that there is none.
        let text = Some(decode(name, &bytes)?).filter(|text| !text.is_empty()).unwrap_or_else(|| "\n".into());
        Ok(Source { text, path: name.into(), ..options })
    }

    fn options(&self, namespace: &str) -> Result<Source> {
        let variables = self.var.iter().map(|pair| {
            let (name, value) = pair.split_once('=').ok_or_else(|| Error::bad_request("--var takes NAME=VALUE"))?;
            Ok((name.into(), value.into()))
        });
        let age_keys = self.age_key_file.iter().map(|file| files::text("the age keys", file));
        let decryption = Decryption {
            age_keys: age_keys.collect::<Result<_>>()?,
            secrets: self.age_key_secret.iter().map(|text| secret(text, namespace)).collect(),
            key_services: self.sops_keyservice.clone(),
        };
        let credentials = Credentials {
            secret: self.credentials_secret.as_ref().map(|text| secret(text, namespace)),
            server: self.server_credentials,
            ..Credentials::default()
        };
        let overrides = Overrides {
            images: self.image.clone(),
            namespace: self.target_namespace.clone().unwrap_or_default(),
            ..Overrides::default()
        };
        Ok(Source {
            recursive: self.recursive.unwrap_or_default(),
            digest: self.digest.clone().unwrap_or_default(),
            tag_range: self.tag_range.clone().unwrap_or_default(),
            verification: self.verification.verification(|text| secret(text, namespace))?,
            plain_http: self.plain_http,
            credentials: Some(credentials).filter(|given| *given != Credentials::default()),
            flux: self.flux,
            chart: self.chart.chart()?,
            overrides: Some(overrides).filter(|given| *given != Overrides::default()),
            variables: variables.collect::<Result<_>>()?,
            variables_from: self
                .vars_from
                .iter()
                .map(|text| variable_source(text, namespace))
                .collect::<Result<_>>()?,
            lenient_variables: self.lenient_vars,
            decryption: Some(decryption).filter(|given| self.decrypt || *given != Decryption::default()),
            ..self.kustomize.source()
        })
    }
}

fn secret(text: &str, namespace: &str) -> SecretRef {
    let (name, key) = text.split_once(':').unwrap_or((text, ""));
    let (namespace, name) = name.split_once('/').unwrap_or((namespace, name));
    SecretRef { namespace: namespace.into(), name: name.into(), key: key.into() }
}

fn variable_source(text: &str, namespace: &str) -> Result<VariableSource> {
    let (kind, name) = text.trim_end_matches('?').split_once('/').unwrap_or_default();
    let kind = match kind.to_lowercase().as_str() {
        "configmap" | "configmaps" | "cm" => "ConfigMap",
        "secret" | "secrets" => "Secret",
        _ => return Err(Error::bad_request("--vars-from takes configmap/[NAMESPACE/]NAME or secret/[NAMESPACE/]NAME")),
    };
    let (namespace, name) = name.split_once('/').unwrap_or((namespace, name));
    Ok(VariableSource {
        kind: kind.into(),
        namespace: namespace.into(),
        name: name.into(),
        optional: text.ends_with('?'),
    })
}
