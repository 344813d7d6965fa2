# Windows' own Python and wheels, under Wine. It needs micromamba, and 1.5 GB of disk.
WINDOWS := .tools/windows

.PHONY: test-windows

test-windows: install $(WINDOWS)/.installed
	$(BIN)/pytest -q -m windows tests/systems $(ARGS)

# Debian 12's Wine lacks the library from which Rust takes random numbers, so it gets one that forwards the call.
$(WINDOWS)/.installed: requirements.txt | $(BIN)/uv
	@make/install-system-packages.sh wine:wine /usr/lib/wine/wine64:wine64 x86_64-w64-mingw32-ld:binutils-mingw-w64-x86-64
	rm -rf $(WINDOWS)
	micromamba create -qy --platform win-64 -p $(CURDIR)/$(WINDOWS)/python -c conda-forge python=3.11
	rm -r $(WINDOWS)/python/lib
	$(BIN)/uv pip install --quiet --compile-bytecode --python-platform x86_64-pc-windows-msvc --python-version 3.11 \
		--target $(WINDOWS)/python/Lib/site-packages -c requirements.txt .
	WINEPREFIX=$(CURDIR)/$(WINDOWS)/prefix WINEDEBUG=-all WINEDLLOVERRIDES=mscoree,mshtml= wine winecfg -v win10 </dev/null
	printf 'LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >$(WINDOWS)/random.def
	x86_64-w64-mingw32-ld --shared --entry 0 -o $(WINDOWS)/python/bcryptprimitives.dll $(WINDOWS)/random.def
	touch $@
