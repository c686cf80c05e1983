"""What may vanish in one run. It goes by the objects before and after, and by the plan's words alone."""

from deleting.world import CONTAINERS, KEEP_MARKS, key

GOING = ("ACTION_DELETE", "ACTION_RECREATE")


def named(reference):
    return reference["kind"], reference.get("namespace", ""), reference["name"]


def is_marked(item):
    annotations = item["metadata"].get("annotations", {})
    return item["kind"] != "ReplicaSet" and any(mark.items() <= annotations.items() for mark in KEEP_MARKS)


def owned_by(uids, objects):
    """The uids of all that these own, at any depth."""
    owners = {uid: {one["uid"] for one in item["metadata"].get("ownerReferences", [])} for uid, item in objects.items()}
    found = set()
    while more := {uid for uid in objects if owners[uid] & (uids | found)} - found:
        found |= more
    return found


def offences(before, after, changes, desired, theirs, consent):
    """Each wrong that a run has done. `desired` and `theirs` are the identities of its source and of the other set."""
    hooks = [one for one in changes if any(note.startswith("Deleted when") for note in one.get("notes", []))]
    replaced = {named(one["object"]) for one in [*hooks, *(one for one in changes if one["action"] == GOING[1])]}
    shown = replaced | {named(one["object"]) for one in changes if one["action"] in GOING}
    shown |= {named(taken) for one in changes for taken in one.get("takesWithIt", [])}

    kept = {named(one["object"]) for one in changes if one["action"] == "ACTION_KEEP"}
    # What is deleted by plan and is still there has been kept after all.
    kept |= {named(one["object"]) for one in changes if one["action"] == GOING[0]} & set(map(key, after.values()))
    parts = owned_by({uid for uid, item in after.items() if key(item) in kept}, before)
    users = [item for item in after.values() if key(item) in kept | desired or is_marked(item)]
    pods = [(key(item)[1], item["spec"]["template"]["spec"]) for item in users if item["kind"] == "Deployment"]
    mounted = {("ConfigMap", space, one["configMap"]["name"]) for space, pod in pods for one in pod.get("volumes", [])}

    for uid in before.keys() - after.keys():
        item, identity = before[uid], key(before[uid])
        wrongs = {
            "was not in the plan": identity not in shown,
            "was marked to be kept": is_marked(item),
            "is in the source": identity in desired - replaced,
            "was a member of the other set": identity in theirs,
            "was needed by something that stays": identity in mounted - replaced,
            "was a part of something that is kept": uid in parts and identity not in replaced,
            "held data": not consent and item["kind"] in (*CONTAINERS, "PersistentVolumeClaim"),
        }
        yield from (f"{identity} has vanished, and {wrong}" for wrong, holds in wrongs.items() if holds)
