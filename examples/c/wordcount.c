// The word count in plain C23, with no SDK and no library: all that it knows of weir is in docs/abi.md.
//
//   clang --target=wasm32 -std=c23 -O2 -nostdlib -Wl,--no-entry -o wordcount.wasm wordcount.c

#include <stdint.h>

#define EXPORT(name) name [[clang::export_name(#name)]]

typedef struct {
	const uint8_t *bytes;
	uint32_t length;
} String;

typedef struct {
	String word;
	int64_t count;
} Count;

enum { SPLIT = 1, KEY = 2 }; // The reduce is number 3, and the only fold.

const char *EXPORT(weir_manifest)() {
	return "{\"abi\": 1, \"pointer_size\": 4, \"steps\": ["
	       "{\"kind\": \"input\", \"row\": {\"kind\": \"string\"}},"
	       "{\"kind\": \"flat_map\", \"from\": 0, \"function\": 1, \"row\": {\"kind\": \"row\", \"size\": 16, \"fields\": ["
	       "  {\"name\": \"word\", \"offset\": 0, \"type\": {\"kind\": \"string\"}},"
	       "  {\"name\": \"count\", \"offset\": 8, \"type\": {\"kind\": \"int64\"}}]}},"
	       "{\"kind\": \"reduce\", \"from\": 1, \"function\": 3, \"key\": {\"function\": 2, \"type\": {\"kind\": \"string\"}}},"
	       "{\"kind\": \"output\", \"from\": 2}]}";
}

static volatile uint32_t cursor;

volatile uint32_t *EXPORT(weir_cursor)() { return &cursor; }

// The heap is handed out from the bottom up, and taken back whole for each batch.
constexpr uint64_t PAGE = 65536;
extern uint8_t __heap_base;
static uint64_t used;

void EXPORT(weir_reset)() { used = (uintptr_t)&__heap_base; }

static void *allocate(uint64_t size) {
	uint64_t at = (used + 7) & ~7ull, pages = __builtin_wasm_memory_size(0);
	used = at + size;
	if (used > pages * PAGE && __builtin_wasm_memory_grow(0, used / PAGE + 1 - pages) == SIZE_MAX) {
		__builtin_trap();
	}
	return (void *)(uintptr_t)at;
}

void *EXPORT(weir_alloc)(uint32_t size, uint32_t text) { return allocate(size); }

// Returns the length of the Unicode white space at p, or 0. The text is valid UTF-8, so a sequence is never cut short.
static uint32_t space_at(const uint8_t *p) {
	if (p[0] < 0xC2) {
		return p[0] == ' ' || (p[0] >= '\t' && p[0] <= '\r');
	} else if (p[0] == 0xC2) {
		return p[1] == 0x85 || p[1] == 0xA0 ? 2 : 0;
	} else if ((p[0] & 0xF0) != 0xE0) {
		return 0;
	}
	uint32_t c = (p[0] & 0x0F) << 12 | (p[1] & 0x3F) << 6 | (p[2] & 0x3F);
	bool is_space = c == 0x1680 || (c >= 0x2000 && c <= 0x200A) || c == 0x2028 || c == 0x2029 || c == 0x202F ||
	                c == 0x205F || c == 0x3000;
	return is_space ? 3 : 0;
}

static Count *split(const String *lines, uint32_t count, uint32_t *ends) {
	Count *words = allocate(0); // Nothing else is allocated meanwhile, so the array grows in place.
	uint32_t emitted = 0;
	for (uint32_t i = 0; i < count; i++) {
		cursor = i;
		const uint8_t *p = lines[i].bytes, *end = p + lines[i].length;
		while (p < end) {
			const uint8_t *start = p;
			while (p < end && !space_at(p)) {
				p++;
			}
			if (p == start) {
				p += space_at(p);
			} else {
				allocate(sizeof(Count));
				words[emitted++] = (Count){{start, p - start}, 1};
			}
		}
		ends[i] = emitted;
	}
	return words;
}

static String *keys_of(const Count *rows, uint32_t count) {
	String *keys = allocate((uint64_t)count * sizeof(String));
	for (uint32_t i = 0; i < count; i++) {
		cursor = i;
		keys[i] = rows[i].word;
	}
	return keys;
}

void *EXPORT(weir_map)(uint32_t function, const void *rows, uint32_t count, uint32_t *ends) {
	return function == SPLIT ? (void *)split(rows, count, ends) : keys_of(rows, count);
}

// An accumulator that has not started is all zeros, which is the right start for a sum.
Count *EXPORT(weir_fold)(uint32_t function, const Count *rows, uint32_t count, const uint32_t *slots, Count *sums,
                         uint8_t *started, uint32_t slot_count, uint32_t trace) {
	Count *steps = trace ? allocate((uint64_t)count * sizeof(Count)) : nullptr;
	for (uint32_t i = 0; i < count; i++) {
		cursor = i;
		Count *sum = &sums[slots[i]];
		*sum = (Count){rows[i].word, sum->count + rows[i].count};
		if (trace) {
			steps[i] = *sum;
		}
	}
	return trace ? steps : sums;
}
