rootProject.name = "bot"
