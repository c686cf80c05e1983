//! Has an entry point followed.

use capstan_api::{
    Channel, Fault, MAX_REQUEST_BYTES, Result,
    build::v1::{Entry, FollowRequest, Manifest, follow_service_client::FollowServiceClient},
    reply::Reader,
};

use crate::{backend::Backend, render::output};

/// All the objects that could be rendered, and why the others could not. What had to be assumed is printed.
pub async fn follow(channel: Channel, backend: &Backend, entry: Entry) -> Result<(Vec<Manifest>, Vec<Fault>)> {
    let request = backend.call().request(FollowRequest { entry: Some(entry), ..FollowRequest::default() });
    let mut client = FollowServiceClient::new(channel).max_decoding_message_size(MAX_REQUEST_BYTES);
    let (mut reply, mut manifests, mut faults) = (Reader::new(client.follow(request).await)?, Vec::new(), Vec::new());
    while let Some(part) = reply.next().await? {
        for owner in part.owners {
            let name = owner.object.unwrap_or_default();
            owner.notes.iter().for_each(|note| output::warn(&format!("{name}: {note}")));
            let blamed =
                |fault: Fault| Fault { message: format!("{} (so {name} is not rendered)", fault.message), ..fault };
            faults.extend(owner.faults.into_iter().map(blamed));
        }
        manifests.extend(part.objects.into_iter().flat_map(|objects| objects.manifests));
    }
    Ok((manifests, faults))
}
