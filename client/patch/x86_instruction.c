#include "client/patch/x86_instruction.h"

#include <Zydis/Zydis.h>

/* The bits that extend a memory operand's registers to r8 and above. */
struct extension {
    bool index, base;
};

static struct extension extension_of(const ZydisDecodedInstruction *decoded) {
    const ZydisDecodedInstructionRaw *raw = &decoded->raw;
    if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX)
        return (struct extension){!raw->vex.X, !raw->vex.B};
    if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
        return (struct extension){!raw->evex.X, !raw->evex.B};
    if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_XOP)
        return (struct extension){!raw->xop.X, !raw->xop.B};
    return (struct extension){raw->rex.X, raw->rex.B};
}

static int base_of(const ZydisDecodedInstruction *decoded) {
    const ZydisDecodedInstructionRaw *raw = &decoded->raw;
    if (raw->modrm.mod == 0 && raw->modrm.rm == RBP)
        return RIP;
    bool has_sib = raw->modrm.rm == RSP;
    struct extension extension = extension_of(decoded);
    if ((has_sib && (raw->sib.index != RSP || extension.index)) ||
        (has_sib && raw->modrm.mod == 0 && raw->sib.base == RBP))
        return NO_BASE;
    return (has_sib ? raw->sib.base : raw->modrm.rm) | extension.base << 3;
}

static int condition_of(const ZydisDecodedInstruction *decoded) {
    int row = decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT ? 0x70 : 0x80;
    return decoded->raw.imm[0].is_relative && (decoded->opcode & 0xf0) == row ? decoded->opcode & 15
                                                                              : -1;
}

static struct instruction_form form_of(const ZydisDecodedInstruction *decoded) {
    const ZydisDecodedInstructionRaw *raw = &decoded->raw;
    bool has_memory_operand = decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM && raw->modrm.mod != 3 &&
                              decoded->mnemonic != ZYDIS_MNEMONIC_NOP;
    return (struct instruction_form){
        .mnemonic = (uint16_t)decoded->mnemonic,
        .length = decoded->length,
        .base = (int8_t)(has_memory_operand ? base_of(decoded) : NO_BASE),
        .condition = (int8_t)condition_of(decoded),
        .has_memory_operand = has_memory_operand,
        .is_direct_branch = raw->imm[0].is_relative,
        .has_64_bit_address = decoded->address_width == 64,
        .has_scaled_displacement =
            decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && raw->modrm.mod == 1,
        .displacement = {raw->disp.offset, raw->disp.size / 8, raw->disp.size != 0},
        .immediate = {raw->imm[0].offset, raw->imm[0].size / 8, raw->imm[0].is_signed},
    };
}

bool instruction_decode(struct instruction *instruction, uintptr_t at, uintptr_t end) {
    ZydisDecoder decoder;
    ZydisDecodedInstruction decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    if (at >= end || !ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, (const void *)at,
                                                                 end - at, &decoded)))
        return false;
    *instruction = (struct instruction){at, at + decoded.length, form_of(&decoded)};
    return true;
}

/* A program has millions of instructions, but only thousands of forms. They are kept in a trie of
 * the bytes that decide them. A link is 0, a node's number, or FIRST_FORM plus a form's number.
 * Only the pages that are used cost memory. */
enum { MAX_NODES = 1 << 12, FIRST_FORM = MAX_NODES, MAX_FORMS = (1 << 16) - FIRST_FORM };

static struct {
    uint16_t links[MAX_NODES][256]; /* node 0 is the root */
    struct instruction_form forms[MAX_FORMS];
    uint16_t last_node, n_forms;
} cache;

static void remember(const struct instruction *instruction) {
    const struct instruction_form *form = &instruction->form;
    const uint8_t *bytes = (const uint8_t *)instruction->at;
    unsigned numbers_at = form->displacement.bytes ? form->displacement.offset
                          : form->immediate.bytes  ? form->immediate.offset
                                                   : form->length;
    /* Other bytes may follow the numbers: 3DNow! has its opcode there. */
    if (numbers_at + form->displacement.bytes + form->immediate.bytes != form->length ||
        cache.n_forms == MAX_FORMS || cache.last_node + numbers_at > MAX_NODES)
        return;
    uint16_t *link = &cache.links[0][bytes[0]];
    for (unsigned i = 1; i < numbers_at && *link < FIRST_FORM; i++) {
        if (!*link)
            *link = ++cache.last_node;
        link = &cache.links[*link][bytes[i]];
    }
    if (*link)
        return;
    cache.forms[cache.n_forms] = *form;
    *link = FIRST_FORM + cache.n_forms++;
}

bool instruction_decode_cached(struct instruction *instruction, uintptr_t at, uintptr_t end) {
    unsigned link = 0;
    for (uintptr_t byte = at; byte < end && (link = cache.links[link][*(const uint8_t *)byte]);
         byte++) {
        if (link >= FIRST_FORM) {
            const struct instruction_form *form = &cache.forms[link - FIRST_FORM];
            *instruction = (struct instruction){at, at + form->length, *form};
            return instruction->next <= end;
        }
    }
    if (!instruction_decode(instruction, at, end))
        return false;
    remember(instruction);
    return true;
}
