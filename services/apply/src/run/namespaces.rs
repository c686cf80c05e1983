//! Makes the Namespaces that a request has asked for. They come before all else, since one may have to hold the Lease.

use capstan_api::{
    Fault, Result,
    apply::v1::{ObjectResult, Outcome},
    plan::v1::Action,
};
use capstan_object::Id;
use futures::future::try_join_all;

use super::context::Run;

impl Run {
    /// One that another set has made meanwhile is as good.
    pub(super) async fn make_namespaces(&self, names: &[String]) -> Result<()> {
        let makes = names.iter().map(|name| async move {
            let object = Id::new("", "Namespace", "", name).reference("v1");
            let made = self.cluster.make_namespace(name, false).await;
            let is_new = made.map_err(|error| Fault::from(error).about(object.clone()))?;
            let action = if is_new { Action::Create } else { Action::Unchanged }.into();
            let outcome = Outcome::Done.into();
            self.report.early_result(ObjectResult { object: Some(object), action, outcome, ..Default::default() });
            Ok(())
        });
        let makes: Vec<_> = makes.collect();
        try_join_all(makes).await.map(drop)
    }
}
