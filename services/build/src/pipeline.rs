//! The stages of a build, in order.

use std::path::Path;

use capstan_api::{
    Error, Fault, Reason, Result,
    build::v1::{BuildRequest, BuildResponse, Format, Manifest, Source},
};

use crate::{
    chart::keep,
    decrypt::{Vault, refuse_ciphertext},
    faults::{from_io, gather, hinted, in_file},
    fetch::{Fetched, Fetcher, archive, cache, tree::Tree, verify::unsignable},
    inputs::Replay,
    mask::{keys::refuse_stray_keys, secrets::Secrets, urls::redact_urls},
    object::Object,
    read::{
        Loaded, Reader,
        disk::{Disk, Home},
    },
    render::{emit, narrow::Narrowing, overrides::check_images, render, variables::Variables},
    session::Session,
};

/// More faults than anyone reads are left out.
const MOST_FAULTS: usize = 1000;
const MESSAGE_BYTES: usize = 4096;

/// What a build sends.
#[derive(Default)]
pub(crate) struct Built {
    pub manifests: Vec<Manifest>,
    pub warnings: Vec<String>,
    /// What is said about charts, and a chart as helm prints it.
    pub charts: Vec<BuildResponse>,
    pub text: String,
}

/// Answers a request. The trees are left in `objects`.
pub(crate) fn run(session: &Session, request: &BuildRequest, objects: &mut Vec<Object>) -> Result<Built> {
    let secrets = Secrets::default();
    stages(session, request, &secrets, objects).map_err(|error| {
        let mut faults = error.into_faults();
        faults.truncate(MOST_FAULTS);
        Error::check(scrubbed(faults, &secrets)).expect_err("an error has a fault")
    })
}

/// `faults` without secret values and credentials, and cut to size.
pub(crate) fn scrubbed(mut faults: Vec<Fault>, secrets: &Secrets) -> Vec<Fault> {
    let mut texts: Vec<_> =
        faults.iter_mut().flat_map(|Fault { message, hint, excerpt, .. }| [message, hint, excerpt]).collect();
    let clean = secrets.scrubber().scrub_all(texts.iter().map(|text| redact_urls(text)));
    for (text, mut clean) in texts.iter_mut().zip(clean) {
        clean.truncate(clean.floor_char_boundary(MESSAGE_BYTES));
        **text = clean;
    }
    faults
}

fn stages(session: &Session, request: &BuildRequest, secrets: &Secrets, objects: &mut Vec<Object>) -> Result<Built> {
    let narrowing = Narrowing::new(&request.namespace, &request.selector)?;
    let json = request.format() == Format::Json;
    let (mut warnings, mut images) = (Vec::new(), Vec::new());
    let parts = parts(request.source.as_ref())?;
    for loaded in gather(parts.iter().map(|source| part(session, source, secrets)))? {
        objects.extend(loaded.objects);
        images.extend(loaded.matched_images);
        warnings.extend(loaded.warnings.iter().map(|warning| redact_urls(warning).into_owned()));
    }
    if session.head.lock().unchanged {
        return Ok(Built::default());
    } else if let Some(charts) = keep::deferred(session) {
        return Ok(Built { charts, ..Built::default() });
    }
    warnings.extend(check_images(parts, &images)?);
    let (releases, remarks) = keep::conclude(session, secrets, parts, objects)?;
    warnings.extend(remarks);
    narrowing.apply(objects)?;
    if session.deployable {
        gather(objects.iter().map(|object| refuse_ciphertext(object).and_then(|()| refuse_stray_keys(object))))?;
    }
    tracing::Span::current().record("objects", objects.len());
    let charts = releases.map(|releases| BuildResponse { releases: Some(releases), ..BuildResponse::default() });
    let text = session.charts.seen.lock().text.take().unwrap_or_default();
    Ok(Built {
        manifests: emit::manifests(session, objects, json)?,
        warnings,
        charts: charts.into_iter().collect(),
        text,
    })
}

fn parts(source: Option<&Source>) -> Result<&[Source]> {
    let hint = r#"for example {"source": {"path": "prod"}}"#;
    let source = source.ok_or_else(|| hinted(Reason::InvalidRequest, "the request has no source", hint))?;
    if source.sources.is_empty() {
        return Ok(std::slice::from_ref(source));
    }
    let bare = Source { sources: source.sources.clone(), ..Source::default() };
    if *source != bare || source.sources.iter().any(|part| !part.sources.is_empty()) {
        return Err(Error::bad_request(
            "`sources` takes no other field beside it, and cannot be nested: give each source its own",
        ));
    }
    Ok(&source.sources)
}

fn part(session: &Session, source: &Source, secrets: &Secrets) -> Result<Loaded> {
    check(session, source)?;
    let variables = Variables::of(session, source, secrets)?;
    let fetcher = Fetcher::new(session, source)?;
    let vault = Vault::new(session, source.decryption.as_ref(), secrets);
    let finish = |mut loaded: Loaded| {
        vault.open_embedded(&mut loaded.objects)?;
        variables
            .as_ref()
            .map_or(Ok(()), |variables| variables.clone().substitute(session, secrets, &mut loaded.objects))?;
        Ok(loaded)
    };
    load(session, source, &fetcher, &vault, &finish)
}

fn check(session: &Session, source: &Source) -> Result<()> {
    let Source { url, text, files, archive, manifests, .. } = source;
    let given =
        [url.len(), text.len(), files.len(), archive.len(), manifests.len()].into_iter().filter(|size| *size > 0);
    match given.count() {
        0 if source.path.is_empty() => {
            Err(Error::bad_request("the source is empty: give a path, url, text, files or archive"))
        }
        2.. => Err(Error::bad_request("give only one of url, text, files, archive and manifests")),
        _ if !source.digest.is_empty() && url.is_empty() && archive.is_empty() => {
            Err(Error::bad_request("a digest needs a URL or an archive"))
        }
        _ if source.verification.is_some() && url.is_empty() => Err(unsignable()),
        _ if (!source.tag_range.is_empty() || !source.pinned_revision.is_empty()) && url.is_empty() => {
            Err(Error::bad_request("a range of tags or a pinned revision needs a URL"))
        }
        _ if source.decryption.as_ref().is_some_and(|keys| !keys.key_services.is_empty())
            && !session.settings.local =>
        {
            let hint = "start it with --sops-keyservice";
            Err(hinted(Reason::Forbidden, "a server calls no key service that a request names", hint))
        }
        _ if !source.helm_command.is_empty() && !session.settings.local => Err(hinted(
            Reason::Forbidden,
            "a server runs no program that a request names",
            "it renders charts by itself",
        )),
        _ if !source.helm_command.is_empty() && (session.deployable || !source.boundary.is_empty()) => {
            let message =
                "only `capstan build` takes --helm-command: helm would not see the cluster, and make new passwords";
            Err(hinted(Reason::InvalidRequest, message, "leave it out: Capstan renders charts by itself"))
        }
        _ if source.chart.as_ref().is_some_and(|chart| !chart.name.is_empty() || !chart.version.is_empty())
            && url.is_empty() =>
        {
            Err(Error::bad_request("a chart's name or version needs the URL of a repository or a registry"))
        }
        _ if !source.boundary.is_empty() && !session.settings.local => {
            Err(hinted(Reason::InvalidRequest, "a server takes no boundary", "its --root confines every source"))
        }
        _ => Ok(()),
    }
}

fn load<'a>(
    session: &'a Session,
    source: &'a Source,
    fetcher: &'a Fetcher<'a>,
    vault: &'a Vault<'a>,
    finish: &dyn Fn(Loaded) -> Result<Loaded>,
) -> Result<Loaded> {
    let reader = |home| Reader::new(session, source, Disk::new(session, home), fetcher, vault);
    let tree = |home, path: &Path| {
        let reader = reader(home);
        keep::settle(&reader, &|| finish(reader.load(|reader| render(reader, path))?))
    };
    let fetched = |fetched: Tree, path: &Path| {
        let Some(asked) = &session.request else { return tree(Home::Tree(fetched), path) };
        let replay = Replay { session, fetcher, top: &fetched.top, request: &asked.digest };
        if replay.holds(&asked.known_inputs) {
            session.head.lock().unchanged = true;
            return Ok(Loaded::default());
        }
        let loaded = tree(Home::Tree(fetched.clone()), path)?;
        let inputs = replay.record().unwrap_or_default();
        session.head.lock().inputs = inputs;
        Ok(loaded)
    };
    let stream =
        |name: &str, bytes: &[u8]| finish(reader(Home::Nowhere).load(|reader| reader.stream(name, bytes.into()))?);
    let path = Path::new(&source.path);
    let name = |default| if source.path.is_empty() { default } else { source.path.as_str() };
    if !source.url.is_empty() {
        let url = redact_urls(&source.url);
        return match fetcher.source(source).map_err(in_file(&url))? {
            Fetched::Stream(_) if !source.path.is_empty() => {
                Err(in_file(&url)(Error::bad_request("this is one file, so it has no path in it")))
            }
            Fetched::Stream(bytes) => stream(&url, &bytes),
            Fetched::Tree(files, directory) => fetched(files, &Path::new(&directory).join(path)),
        };
    }
    if !source.text.is_empty() {
        session.admit(source.text.len() as u64)?;
        // A blank text with no name is how a request says that it has no objects.
        if source.path.is_empty() && source.overrides.is_none() && source.text.trim().is_empty() {
            return Ok(Loaded::default());
        }
        return stream(name("<text>"), source.text.as_bytes());
    }
    if !source.manifests.is_empty() {
        return finish(emit::objects(session, &source.manifests)?.into());
    }
    if !source.archive.is_empty() {
        // Whoever has sent these very bytes may see what is in them, so all callers are of one scope.
        let digest = archive::digest_of(&source.archive);
        archive::verify(&source.archive, if source.digest == digest { "" } else { &source.digest })?;
        return fetched(cache::unpacked(session, "", &digest, || Ok(&source.archive))?, path);
    }
    let home = if !source.files.is_empty() {
        Home::Tree(archive::write(&source.files)?)
    } else if !source.boundary.is_empty() {
        let top = Path::new(&source.boundary).canonicalize().map_err(from_io).map_err(in_file(&source.boundary))?;
        let path = std::path::absolute(path).map_err(from_io)?;
        return tree(Home::Tree(Tree::lasting(top)), &path);
    } else if session.settings.local {
        Home::Anywhere
    } else {
        let hint = "start it with --root DIR, or send the files with the request";
        Home::Root(
            session
                .settings
                .root
                .clone()
                .ok_or_else(|| hinted(Reason::Forbidden, "this server reads no files", hint))?,
        )
    };
    tree(home, path)
}
