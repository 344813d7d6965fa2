// By the second click of a double click, the first may have put another button under the pointer.
window.ignoreSecondClick ??= (event) => event.detail > 1 && event.target.closest(".stButton") && event.stopPropagation();
addEventListener("click", window.ignoreSecondClick, true);
