"""What a person can do to a nightly folder. None of it needs the cluster."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from agent.errors import InputError
from agent.nightly.folder.ledger import Action, Entry
from agent.nightly.folder.store import CURRENT, Store
from agent.nightly.plan import NightPlan
from agent.nightly.undecided import give_up
from agent.redact import is_secret
from agent.rollout import changed_options, changes_from
from agent.search import Config
from agent.spark.options import find
from agent.wording import listing


def restore(store: Store, night: int, now: datetime) -> Entry:
    """Bring back what was in force after a night. Night 0 stands for the user's own settings."""
    ledger, own = store.ledger, _own_settings(store, "restore")
    if not 0 <= night <= len(ledger.nights):
        raise InputError(
            f"--restore: there is no night {night}. Choose 0 (your own settings) to {len(ledger.nights)}."
        )
    give_up(store, "a restore overtook it")
    then = ledger.nights[night - 1] if night else None
    config, lineage = (then.config, then.lineage) if then and then.config is not None else (own, ())
    note = f"Restored what was in force after night {night}." if night else "Restored your own settings."
    return _overrule(store, own, now, "rolled-back", note, config, lineage)


def approve(store: Store, night: int, now: datetime) -> Entry:
    """The night is named, so that no one approves a change that replaced the one that they read."""
    own, pending = _own_settings(store, "approve"), store.ledger.pending
    if pending is None:
        raise InputError(
            "--approve: no change awaits approval. One lapses when the job or its settings change."
        )
    if pending.night != night:
        raise InputError(
            f"--approve: the change that awaits approval is night {pending.night}'s. "
            f"Read its report in {store.night_folder(pending.night)}, and give that number."
        )
    give_up(store, "an approval overtook it")
    changes = changes_from(own, pending.config)
    entry = store.entry(
        None,
        now,
        "promoted",
        f"Approved the change that night {night} found.",
        config=pending.config,
        lineage=(*store.ledger.lineage, changes),
        pending=None,
        speedup=pending.speedup,
        speedup_interval=pending.speedup_interval,
        objective=store.ledger.nights[night - 1].objective,
    )
    return store.record(entry)


def resume(store: Store, now: datetime) -> Entry:
    """Tune the options on hold again."""
    _own_settings(store, "resume")
    if not (held := store.ledger.held):
        raise InputError(
            "--resume: no option is on hold. To carry on with an interrupted night, leave it out."
        )
    give_up(store, "tuning was resumed since")
    return store.record(store.entry(None, now, "kept", f"Resumed the tuning of {listing(held)}.", held=()))


def adopt_edit(plan: NightPlan) -> None:
    """Someone who edits current.conf has a reason, so their values become the current configuration."""
    store = plan.store
    settings = store.edited_settings()
    if settings is None:
        return
    for name, value in settings.items():
        if name not in plan.space or is_secret(name, value):
            raise InputError(
                f"{store.folder / CURRENT} was edited, and sets {name[:80]!r}, which cannot be tuned here. "
                "Move that line to the job's own settings, or undo the edit with --restore."
            )
    give_up(store, f"{CURRENT} was edited since")
    edited = {name: find(name).with_unit(value) for name, value in settings.items()}
    config = plan.space.canonical(plan.own.baseline | edited)
    note = f"{CURRENT} was edited, and its values were taken over."
    lineage = (*store.ledger.lineage, plan.changes(config))
    _overrule(store, plan.own.baseline, plan.began, "kept", note, config, lineage)


def _overrule(
    store: Store,
    own: Config,
    now: datetime,
    action: Action,
    note: str,
    config: Config,
    lineage: Sequence[Config],
) -> Entry:
    """Whole options are held: with only the value barred, the search would promote its neighbour."""
    ledger = store.ledger
    # An option that joined the study since has the user's own value on the side that lacks it.
    before, after = own | (ledger.config or {}), own | config
    changed = [name for name in changed_options(before, after) if name not in ledger.set_in_code]
    held = tuple(dict.fromkeys((*ledger.held, *changed)))
    entry = store.entry(None, now, action, note, config=config, lineage=lineage, held=held, pending=None)
    return store.record(entry, rewrite=True)


def _own_settings(store: Store, verb: str) -> Config:
    if store.ledger.baseline is None:
        raise InputError(f"{store.folder} has nothing to {verb}. Give the --out of `sparktune nightly`.")
    return store.ledger.baseline
