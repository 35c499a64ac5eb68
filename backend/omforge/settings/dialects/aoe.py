"""Settings as the aoe commands that tune a model before atc compiles it."""

from omforge.settings.dialects.atc import atc_flags
from omforge.settings.option_maps import AOE_KEYS, aoe_flags, is_tuned
from omforge.settings.options import Settings

_JOBS = {"subgraph tuning": "1", "operator tuning": "2"}
_OURS_TO_GIVE = ("framework", "model")


def aoe_commands(settings: Settings, model: str, output: str) -> list[list[str]]:
    """One command for each job, in the order in which they must run. The maps win over the other options."""
    if not is_tuned(settings):
        return []
    given = aoe_flags(settings.aoe_tuning_options_map) | aoe_flags(settings.aoe_global_options_map)
    jobs = [job for mode, job in _JOBS.items() if mode in settings.aoe_mode]
    if "job_type" in given:
        jobs = [given.pop("job_type")]

    # aoe refuses some of atc's flags, so it gets only those that it is known to take.
    shared = atc_flags(settings, model, output)
    flags = {flag: text for flag, text in shared.items() if flag in (*_OURS_TO_GIVE, *AOE_KEYS)}
    if settings.dynamic_dims:
        flags.setdefault("input_format", "ND")
    if "device_id" in shared:
        flags["device"] = shared["device_id"]
    flags |= {flag: text for flag, text in given.items() if flag not in _OURS_TO_GIVE}
    arguments = [f"--{flag}={text}" if text else f"--{flag}" for flag, text in flags.items()]
    return [["aoe", f"--job_type={job}", *arguments] for job in jobs]
