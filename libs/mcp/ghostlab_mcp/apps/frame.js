// Runs in every frame before its own scripts.

addEventListener(
  "securitypolicyviolation",
  (event) => ghostlabViolation(event.effectiveDirective, event.blockedURI, event.sample),
  true,
);

// Speech recognition needs the browser vendor's service. Where the microphone is granted, it hears silence instead.
if (window.webkitSpeechRecognition && document.featurePolicy?.allowsFeature("microphone")) {
  const announcing = (type) =>
    function () {
      setTimeout(() => this.dispatchEvent(new Event(type)));
    };
  const silence = { start: announcing("start"), stop: announcing("end"), abort: announcing("end") };
  Object.assign(webkitSpeechRecognition.prototype, silence);
}
