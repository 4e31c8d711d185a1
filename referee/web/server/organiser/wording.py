"""A message names the command that mends its fault. On the organiser's page it names the control instead."""

CONTROLS = {
    "`referee night --resume`": "Resume, under Nights",
    "`referee night --abandon`": "Abandon, under Nights",
    "`referee night --skip-stuck-uploads`": '"Leave out uploads that are stuck", under Nights,',
    "`referee night --set format=exam`": "see Nights",
    "Play it with `referee night`": "Start it under Nights",
    " `referee night` begins a new one.": "",
    "--only examines it": "Examine those again, under Nights",
    "--only: ": "",
    " with --only": " at a time",
    " --season leaves other seasons out.": "",
    "Enter more with `referee submit`": "Invite more, under People",
    "Enter one with `referee submit greedy --house`": "Choose one under Settings",
    "Enter it with `referee submit --house`": "Choose it under Settings",
    "Give the house bot another with --name": "Give the house bot another",
    "Fill in [marks] in the league's league.toml": "Say what each house bot is worth, under Settings",
    "`referee import --accept-late` enters it": "To enter it, accept late work, and import again",
    "or `referee roster` adds": "or loading it adds",
    "`referee erase` takes": "Erase takes",
    "run `referee roster` again": "load that again",
    "Run `referee roster` on": "Under People, load",
    ', as in --column "HEADING=name"': "",
    ' To change that, use --column "HEADING=MEANING".': "",
    "name its encoding, as in --encoding windows-1252": "choose its encoding",
    " To back up the league as it is, name a new file.": "",
    " A single bot is entered with `referee submit`.": "",
}


def for_the_page(message: str) -> str:
    for command, control in CONTROLS.items():
        message = message.replace(command, control)
    return message
