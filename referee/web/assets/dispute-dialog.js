// On a game's page: files a dispute about the move that is shown, and follows it. A static site only says how.
"use strict";

const MILLISECONDS_BETWEEN_LOOKS_AT_DISPUTES = 5000;

class DisputeDialog {
  // `address` is NIGHT/SERIES/game-1. `onNews` is called when a dispute of this game has changed.
  constructor(viewer, address, onNews) {
    Object.assign(this, { viewer, address, onNews, disputes: [], form: byId("dispute-form") });
    for (const id of ["dispute", "own-dispute"]) byId(id).addEventListener("click", () => this.open());
    byId("close-dispute").addEventListener("click", () => byId("dispute-dialog").close());
    byId("dispute").disabled = false;
    if (!this.form) return;
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.attempt(() => this.send());
    });
    // The answer may come before the second tap of a double tap, and move another button under it.
    const ignoreSecondTap = (event) => {
      if (event.detail < 2 || !event.target.matches("a, button")) return;
      event.preventDefault();
      event.stopPropagation();
    };
    this.form.addEventListener("click", ignoreSecondTap, { capture: true });
    byId("follow-dispute").addEventListener("click", () => this.attempt(() => this.follow()));
    byId("dispute-again").addEventListener("click", () => {
      this.isWritingAgain = true;
      this.show();
    });
    this.lookQuietly();
    setInterval(() => document.hidden || this.lookQuietly(), MILLISECONDS_BETWEEN_LOOKS_AT_DISPUTES);
  }

  get token() {
    return sessionStorage.getItem("token");
  }

  open() {
    const { viewer } = this;
    viewer.play(false);
    this.move = viewer.number;
    byId("dispute-title").textContent = `Dispute ${moveInWords(this.move)}`;
    byId("dispute-move").replaceChildren(sentence(viewer.game, viewer.game.steps[this.move], viewer.sight));
    if (this.form) this.show();
    else byId("dispute-link").value = new URL(`#move=${this.move}`, location.href).href;
    byId("dispute-dialog").showModal();
  }

  show() {
    const [latest] = this.disputes;
    const isSettled = latest && latest.status !== "open";
    const isWriting = !latest || (isSettled && (this.isWritingAgain || byId("dispute-text").value));
    if (showDisputes(byId("own-disputes"), this.disputes) && latest) this.onNews();
    byId("own-dispute").hidden = !latest;
    byId("own-dispute").textContent = `Your dispute: ${latest?.status}`;
    byId("dispute-sign-in").hidden = byId("follow-dispute").hidden = Boolean(this.token);
    byId("dispute-token").required = !this.token;
    byId("new-dispute").hidden = byId("send-dispute").hidden = !isWriting;
    byId("dispute-again").hidden = !isSettled || isWriting;
  }

  async attempt(action) {
    if (this.form.ariaBusy === "true") return;
    this.form.ariaBusy = true;
    byId("dispute-trouble").hidden = true;
    try {
      // The server files the same dispute only once.
      await ifSlow(action(), () => {
        showTrouble("The server has not answered yet. It is safe to send this again.", "dispute-trouble");
        this.form.ariaBusy = false;
      });
      byId("dispute-trouble").hidden = true;
    } catch (error) {
      showTrouble(error.message, "dispute-trouble");
    }
    this.form.ariaBusy = false;
    this.show();
  }

  // A token that the league does not take is asked for again. What has been written stays.
  async ask(body) {
    const token = this.token ?? byId("dispute-token").value.trim();
    try {
      const answer = await (await askApi("disputes", token, body)).json();
      sessionStorage.setItem("token", token);
      byId("dispute-token").value = "";
      return answer;
    } catch (error) {
      if (error.status === 401) {
        sessionStorage.removeItem("token");
        this.disputes = [];
      }
      throw error;
    }
  }

  async look() {
    const turn = (this.turn = Symbol());
    const { disputes } = await this.ask();
    if (turn === this.turn) this.disputes = disputes.filter(({ game }) => game === this.address);
  }

  async lookQuietly() {
    if (this.token) await this.look().catch(() => {});
    this.show();
  }

  async follow() {
    if (!byId("dispute-token").reportValidity()) return;
    await this.look();
    if (!this.disputes.length) throw new Error("You have filed no dispute about this game.");
  }

  async send() {
    const { dispute } = await this.ask({ game: this.address, move: this.move, text: byId("dispute-text").value });
    this.turn = null; // a look that is under way may not have seen it
    this.disputes = [dispute, ...this.disputes.filter(({ number }) => number !== dispute.number)];
    this.isWritingAgain = false;
    this.form.reset();
  }
}
