FUNCTION float half_to_float(u16 bits) { return vload_half(0, (const __private half*)&bits); }
FUNCTION u16 half_of_float(float x) { u16 bits; vstore_half_rte(x, 0, (__private half*)&bits); return bits; }
