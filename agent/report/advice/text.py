"""Advice in a few lines, and as JSON."""

from __future__ import annotations

import shlex
from collections import defaultdict
from dataclasses import asdict
from typing import Any

from agent.report.phrases import cost_change, quoted_flags, time_change
from agent.spark.account import OUTSIDE, StepAccount
from agent.spark.advice import Advice
from agent.spark.early_end import status_note
from agent.spark.findings import Finding, Saving
from agent.spark.lines import submit_arguments, trying_command
from agent.spark.machines import cluster_record
from agent.spark.overlay import overlay_text
from agent.wording import count, duration, listing, number, percent

MOST_LINES = 24
LEAST_SHARE, MOST_QUERIES = 0.02, 3


def document(advice: Advice) -> dict[str, Any]:
    """Keys may be added, but none renamed or dropped."""
    profile, predicted, account = advice.run.profile, advice.predicted, advice.account
    keys = ("seconds", "seconds_interval", "cost", "cost_interval")
    return {
        "application": profile.app_id,
        "name": profile.name,
        "status": profile.status,
        "status_note": status_note(profile),
        "seconds": profile.seconds,
        "cost": advice.cost,
        "currency": advice.goal.prices.currency,
        "bill": "machines" if advice.model.billing.cluster else "containers",
        "cluster": cluster_record(advice.model.billing.cluster),
        "changes": [asdict(change) for change in advice.changes],
        "predicted": {key: getattr(predicted, key, None) for key in keys}
        | {"cluster": cluster_record(advice.cluster or advice.model.billing.cluster), "input": advice.growth},
        "gives_way": list(map(asdict, advice.breakpoints)),
        "time": account.time,
        "money": account.money,
        "queries": list(map(_query, account.by_step)),
        "findings": [asdict(finding) for finding in advice.findings],
        "all_mended": {key: getattr(advice.all_mended, key) for key in keys},
        "engine": asdict(advice.engine) | {"command": trying_line(advice)},
        "held": advice.held and asdict(advice.held),
        "warnings": list(advice.warnings),
    }


def _query(each: StepAccount) -> dict[str, Any]:
    step, write_keys = each.step, ("target", "mode", "format", "rows")
    return {
        "name": step.name,
        "where": step.place,
        "seconds": each.seconds,
        "cost": each.cost,
        "time": {cause: seconds for cause, seconds in each.time.items() if seconds},
        "reads": [asdict(read) for read in step.reads],
        "writes": [{key: getattr(step.write, key) for key in write_keys}] if step.write else [],
    }


def summary(advice: Advice) -> str:
    """The run that was read."""
    profile, cost = advice.run.profile, advice.cost
    ending = {"succeeded": "took", "failed": "failed after", "unfinished": "has no end after"}[profile.status]
    held = count(profile.cores or advice.run.slots, "core")
    if advice.run.manager != "local" and profile.executors:
        held += f" in {count(profile.executors, 'executor')}"
    price = f", and cost {advice.goal.prices.money(cost)}" if cost else ""
    return f"{profile.app_id or 'The run'} {ending} {duration(advice.run.seconds)} on {held}{price}."


def headline(advice: Advice) -> str:
    """Returns the largest saving, from a setting or from the job's code."""
    if not (finding := advice.leading_finding):
        return about_settings(advice)
    share = percent((finding.seconds or 0) / advice.run.seconds)
    return f"The largest saving is not in a setting: {finding.kind}, about {share} of the run."


def saving(advice: Advice, saved: Saving) -> str:
    """Returns it as in "12 s (90% interval 8 s to 18 s) and 0.02 USD"."""
    parts = [advice.goal.prices.money(saved.cost)] if saved.cost else []
    if saved.seconds and saved.seconds_interval:
        low, high = map(duration, saved.seconds_interval)
        parts.insert(0, f"{duration(saved.seconds)} (90% interval {low} to {high})")
    return listing(parts)


def about_settings(advice: Advice) -> str:
    predicted = advice.predicted
    if not advice.has_changes:
        if predicted is None:
            return "No change of settings is advised."
        quality = "cheaper" if advice.goal.objective == "cost" else "faster"
        if advice.held and advice.held.changes:
            return f"The changes that would make it {quality} are held, since they could change its output."
        return f"No change of settings is predicted to make it noticeably {quality}."
    if predicted is None:
        is_rescue = advice.run.profile.status != "succeeded"
        return "What should let it finish:" if is_rescue and not advice.is_asked else "No prediction."
    if not (advice.model.effective(advice.settings) or advice.cluster or advice.growth != 1):
        return "Predicted: no change."
    unchanged = advice.unchanged
    seconds, cost = (unchanged.seconds, unchanged.cost) if unchanged else (advice.run.seconds, advice.cost)
    parts = [time_change(predicted.seconds / seconds)]
    if predicted.cost and cost:
        parts.append(cost_change(predicted.cost / cost))
    if advice.goal.objective == "cost":
        parts.reverse()
    on_input = f" on {number(advice.growth)} times the input" if advice.growth != 1 else ""
    return f"Predicted{on_input}: {' and '.join(parts)}."


def predicted_figures(advice: Advice) -> str | None:
    if not (advice.has_changes and (predicted := advice.predicted)):
        return None
    low, high = map(duration, predicted.seconds_interval)
    figures = f"{duration(predicted.seconds)} (90% interval {low} to {high})"
    if predicted.cost and predicted.cost_interval:
        low, high = map(number, predicted.cost_interval)
        figures += f" and {advice.goal.prices.money(predicted.cost)} ({low} to {high})"
    if advice.unchanged:
        return (
            f"{figures} a run. Without the changes, the same logs give {duration(advice.unchanged.seconds)}."
        )
    return f"{figures} a run."


def cost_basis(advice: Advice) -> str:
    prices, cluster = advice.goal.prices, advice.model.billing.cluster
    if not cluster:
        return f"Costs are at {prices.source}."
    platform = advice.run.profile.platform.name
    why = (
        ""
        if prices.bill
        else f", since its cluster on {platform} seems to be its own (else --bill containers)"
    )
    machines = f"{cluster} and a driver" if cluster.nodes else "one machine"
    return f"The job pays for {machines}{why}. Costs are at {prices.source}."


def beyond_flags(advice: Advice) -> list[str]:
    """Returns the change to the cluster, and what a larger input would run into."""
    found = [f"Cluster: {advice.model.billing.cluster} -> {advice.cluster}"] if advice.cluster else []
    today = advice.model.billing.cluster
    if advice.cluster and today and advice.cluster.autoscales and not today.autoscales:
        found.append("That needs the platform's autoscaling switched on.")
    reached = [each for each in advice.breakpoints if each.growth <= advice.growth]
    for each in reached or advice.breakpoints[:1]:
        lead = "At" if reached else "Nothing gives way until"
        found.append(f"{lead} {number(each.growth, 2)} times the input: {each.what}")
    if advice.growth > 1 and not advice.breakpoints:
        found.append("The log shows no cache, sort, broadcast or result that would outgrow its room.")
    return found


def trying_line(advice: Advice) -> str | None:
    """Returns the line that tries the engine, if that is likely to gain."""
    engine = advice.engine
    return trying_command(engine.name, submit_arguments(advice.run.profile)) if engine.is_likely else None


def conf_text(advice: Advice) -> str:
    comments = (about_settings(advice), "No run has tested these. Apply them on top of your own settings:")
    return overlay_text(advice.flags, comments, "advice.conf", advice.run.profile.spark_version or "")


def edits(advice: Advice) -> list[tuple[str, str]]:
    """Returns what to do to the job's line, as pairs of an instruction and the flags that it speaks of."""
    launched = advice.run.profile.launch_settings or {}
    found, added = [], advice.flags
    for change in advice.changes:
        if change.flag and change.option in added:
            today = shlex.join([change.flag, launched.get(change.option, change.before or "")])
            found.append((f"Replace {today} with", shlex.join([change.flag, added.pop(change.option)])))
    if added:
        found.append(("Add after your own spark-submit flags", quoted_flags(added)))
    return found


def lines(advice: Advice, most_lines: int = MOST_LINES) -> list[str]:
    """Findings give way, the smallest first, so that the flags stay on the screen."""
    top = [": ".join(filter(None, (advice.run.profile.name, summary(advice))))]
    top += [cost_basis(advice)] if advice.cost else []
    top += _account(advice)
    settings = ["", " ".join(filter(None, (about_settings(advice), predicted_figures(advice))))]
    settings += [f"  {line}" for line in beyond_flags(advice)]
    for change, following in zip(advice.changes, (*advice.changes[1:], None), strict=False):
        settings.append(f"  {change.option}: {change.before or 'unset'} -> {change.after}")
        if not advice.is_asked and (following is None or following.reason != change.reason):
            settings.append(f"    {change.reason}")
    settings += ["", advice.held.note] if advice.held else []
    settings += _engine(advice)
    flags = [line for title, flags in edits(advice) for line in (f"{title}:", f"  {flags}")]
    flags = ["", *flags] if flags else []
    room = (most_lines - len(top) - len(settings) - len(flags) - 3) // 2
    found = _findings(advice, advice.findings[: max(room, bool(advice.leading_finding))])
    return [*top, *found, *settings, *flags] if advice.leading_finding else [*top, *settings, *found, *flags]


def _engine(advice: Advice) -> list[str]:
    if advice.is_asked or advice.run.profile.status != "succeeded":
        return []
    if not (line := trying_line(advice)):
        return [advice.engine.note]
    return [
        "",
        advice.engine.note,
        "This tries it and checks the output. Add the job's own arguments:",
        f"  {line}",
    ]


def _account(advice: Advice) -> list[str]:
    account, whole = advice.account, advice.run.seconds
    if not whole:
        return []
    causes = sorted(account.time.items(), key=lambda pair: -pair[1])
    shares = [
        f"{cause} {percent(seconds / whole)}" for cause, seconds in causes if seconds >= LEAST_SHARE * whole
    ]
    alike = defaultdict(list)
    for each in account.by_step:
        if each.step is not OUTSIDE:
            alike[each.step.name, each.step.place].append(each.seconds)
    longest = sorted(alike.items(), key=lambda pair: -sum(pair[1]))[:MOST_QUERIES]
    found = [f"The time went to {listing(shares)}."]
    for (name, place), times in longest:
        what = place if name in place else f"{name} ({place})"
        if sum(times) >= LEAST_SHARE * whole:
            found.append(
                f"  {duration(sum(times)):>9}  {what}" + (f", {len(times):,} times" if len(times) > 1 else "")
            )
    return ["", *found]


def _findings(advice: Advice, shown: tuple[Finding, ...]) -> list[str]:
    found = ["", headline(advice) if advice.leading_finding else "Also found:"] if shown else []
    for finding in shown:
        saves = f" Saves {amount}." if (amount := saving(advice, finding)) else ""
        place = "" if finding.where in finding.what or not finding.stages else f"At {finding.where}: "
        found += [f"  {finding.what}", f"    {place}{finding.cure}{saves}"]
    if shown and sum(bool(each.seconds) for each in advice.findings) > 1:
        found.append(f"  Mending them all saves {saving(advice, advice.all_mended)}.")
    return found
