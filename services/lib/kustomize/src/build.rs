//! A whole build: the top kustomization is evaluated, and its result is finished.

use crate::{
    error::{Error, Errors, Result},
    evaluate::{Bases, Layer, evaluate},
    finish::finish,
    host::Host,
    kinds::{config::Config, schema::Schemas},
    load::loader::Loader,
    options::{Options, Target},
    output::Output,
    parse::files::Files,
    session::Session,
};

/// Renders a kustomization. It blocks, and starts threads of its own once it has run for a millisecond.
pub fn build(host: &dyn Host, target: Target<'_>, options: &Options) -> Result<Output, Vec<Error>> {
    let (mut session, mut bases) =
        (Session::new(host, options, Files::default(), Schemas::default()), Bases::default());
    let mut result = run(&session, &bases, target);
    if session.schemas.needs_order() {
        (session, bases) = (Session::new(host, options, session.files, Schemas::ordered()), Bases::default());
        result = run(&session, &bases, target);
    }
    let Session { files, threads, .. } = session;
    let result = result.map_err(|errors| errors.0.into_iter().map(|error| files.add_excerpt(error)).collect());
    threads.discard((files, bases));
    result
}

fn run(session: &Session<'_>, bases: &Bases, target: Target<'_>) -> Result<Output, Errors> {
    let mut loader = Loader::top(session, target);
    let kustomization = loader.kustomization(target.kustomization)?;
    loader.origin = (!kustomization.build_metadata.is_empty()).then(Default::default);
    let Layer { set, config, vars, .. } = evaluate(&loader, bases, &kustomization, Layer::default())?;
    let objects = finish(set, Config::or_builtin(&config), &vars, &kustomization, session)?;
    let matched_images = session.matched_images.lock().remove(&kustomization.file).unwrap_or_default();
    Ok(Output { objects, warnings: session.take_warnings(), matched_images })
}
