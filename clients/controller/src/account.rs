//! Whose rights a ManifestSet has.

use capstan_api::{Call, Fault, Impersonation, Reason, Result};
use capstan_spec::{Spec, invalid};

use crate::options::Options;

const ACCOUNT: &str = "capstan";

/// A call that has the rights of `account`, and no others. The API server adds a ServiceAccount's groups.
pub fn call_as(account: &str) -> Call {
    Call { impersonation: Some(Impersonation { user: account.into(), ..Default::default() }), ..Call::default() }
}

/// The user whom all is done as, for a ManifestSet of `namespace`.
pub fn account(namespace: &str, spec: &Spec, options: &Options) -> Result<String> {
    let refused = |field: &str, flag: &str| {
        let message = format!("a ManifestSet acts as the ServiceAccount {ACCOUNT:?} of its namespace");
        Err(Fault::new(Reason::Forbidden, message)
            .in_field(field)
            .with_hint(format!("Others need the controller's {flag}."))
            .into())
    };
    match (spec.user.as_str(), spec.service_account_name.as_str()) {
        ("", "" | ACCOUNT) => Ok(format!("system:serviceaccount:{namespace}:{ACCOUNT}")),
        ("", _) if !options.allow_any_service_account => {
            refused("spec.serviceAccountName", "--allow-any-service-account")
        }
        // With a colon it would be no ServiceAccount's name, but a user's.
        ("", name) if name.contains(':') => Err(invalid("spec.serviceAccountName", "is not a ServiceAccount's name")),
        ("", name) => Ok(format!("system:serviceaccount:{namespace}:{name}")),
        _ if !options.allow_any_user => refused("spec.user", "--allow-any-user"),
        // A header of blanks is no header, and would leave the controller's own rights.
        (user, _) if user.trim() != user => Err(invalid("spec.user", "begins or ends with a blank")),
        (user, _) => Ok(user.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_switch_opens_only_its_own_kind_of_account() {
        let acting = |user: &str, name: &str, allow_any_service_account, allow_any_user| {
            let spec = Spec { user: user.into(), service_account_name: name.into(), ..Spec::default() };
            account("shop", &spec, &Options { allow_any_service_account, allow_any_user, ..Default::default() }).ok()
        };
        assert_eq!(acting("", "", false, false).unwrap(), "system:serviceaccount:shop:capstan");
        assert_eq!(acting("", "deployer", true, false).unwrap(), "system:serviceaccount:shop:deployer");
        assert_eq!(acting("ada", "", false, true).unwrap(), "ada");
        assert_eq!(acting("", "deployer", false, true), None);
        assert_eq!(acting("ada", "", true, false), None);
        assert_eq!(acting("", "a:b", true, true), None);
        assert_eq!(acting(" ", "", true, true), None);
    }
}
