"""Class lists and downloads, shaped as Canvas and Moodle write them."""

import io
import zipfile

GRADEBOOK = """Student,ID,SIS User ID,SIS Login ID,Section,Essay (17),Current Score
,,,,,Manual Posting,
    Points Possible,,,,,10.00,(read only)
"Doe, Jane",1041,0070001,jdoe@school.example,CS 1,7.00,70.00
"Doe, Jane",1042,0070002,jdoe2@school.example,CS 2,8.00,80.00
"O'Roe, Rick",1043,0070003,roroe@school.example,CS 1,,
"Иванова, Мария",1044,0070004,mivanova@school.example,CS 1,,
"=""=Poe, Pat""\",1045,0070005,ppoe@school.example,CS 2,,
"Student, Test",1099,,5f4dcc3b5aa765d61d8327deb882cf99,CS 1,,
"""
WORKSHEET = """\ufeffIdentifier,"Full name","Email address",Status,Grade,"Last modified (grade)"
"Participant 2051","Jane Doe",jdoe@school.example,Submitted,,-
"Participant 2052","Jane Doe",jdoe2@school.example,Submitted,,-
"Participant 2053","Rick O'Roe",roroe@school.example,Submitted,,-
"""
_WORKSHEETS = {
    "fr": (
        "Participant",
        "Identifiant,Nom complet,Adresse de courriel,Statut,Note,Note maximale,La note peut être modifiée,"
        "Dernière modification (travail remis),Texte en ligne,Dernière modification (note),Feedback",
    ),
    "de": (
        "Teilnehmer/in",
        "ID,Vollständiger Name,E-Mail-Adresse,Status,Bewertung,Bestwertung,Bewertung kann geändert werden,"
        "Zuletzt geändert (Abgabe),Texteingabe online,Zuletzt geändert (Bewertung),Feedback",
    ),
    "ru": (
        "Участник",
        "Идентификатор,Полное имя,Адрес электронной почты,Статус,Оценка,Максимальная оценка,Можно изменить,"
        "Последнее изменение (ответ),Ответ,Последнее изменение (оценка),Отзыв",
    ),
}


def worksheet(language, maximum="20,00"):
    prefix, headings = _WORKSHEETS[language]
    time = '"jeudi 31 décembre 2026, 07:20"'
    return (
        f"\ufeff{headings}\n"
        f'{prefix}7,"Ann Alpha",a@x.example,Remis,"3,00","{maximum}",Oui,{time},,{time},Bien\n'
        f'{prefix}11,"Ann Beta",b@x.example,Absent,,"{maximum}",Oui,-,,-,\n'
    )


def bot(mark="", choice="[0]"):
    return (
        f"import json, sys  # {mark}\n"
        'print("durak ready", flush=True)\n'
        "for line in sys.stdin:\n"
        '    print("thinking", file=sys.stderr, flush=True)\n'
        f'    print(json.loads(line)["legal_moves"]{choice}, flush=True)\n'
    )


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def saved(folder, name, content):
    """Text, bytes, or the files of a zip."""
    content = zipped(content) if isinstance(content, dict) else content
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name
