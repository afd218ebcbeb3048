// Moves the code that is linked after it, and changes nothing else.
asm(".pushsection .text.unlikely,\"ax\"\n.skip 1040\n.popsection");
